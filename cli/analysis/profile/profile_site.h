/* What profile.c counts for each allocating stack, and profile_rows.c names. */
#pragma once

#include "cli/analysis/profile/profile.h"

struct profile_site {
    struct amount live;
    uint64_t peak_number; /* of the peak that amounts[PROFILE_PEAK] is from */
    struct amount amounts[PROFILE_VIEWS];
    uint64_t smallest, largest;
    const char *key; /* interned; NULL until the sites are named */
};

static inline struct profile_site *profile_site(const struct profile *profile, uint32_t site)
{
    return &g_array_index(profile->sites, struct profile_site, site);
}
