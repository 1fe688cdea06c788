/* Source paths relative to their repository, as GitHub and GitLab want them in reports. */
#pragma once

/* `path` from the top of its repository, interned, or NULL if it lies in none.  The repository is the CI
 * job's workspace, or else the checkout around the current folder or around the file, or else the current
 * folder itself. */
const char *repository_path(const char *path);
