# run and symbolize, with the model of frames and findings.
