/* Giving a function a name that libc has already declared. */
#pragma once

#include "libmcheck/rt/base.h"

/* Exports a function of this file under one of libc's names, whatever libc's headers say about that name. */
#define EXPORT_AS(name, function) \
    EXPORT __typeof__(function) exported_##name __asm__(#name) __attribute__((alias(#function)));
