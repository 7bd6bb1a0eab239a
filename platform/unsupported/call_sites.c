#include "platform/call_sites.h"

size_t call_sites_trace(const void **sites, size_t capacity) {
    (void)sites;
    (void)capacity;
    return 0;
}

AnyFunction call_site_target(const void *site) {
    (void)site;
    return NULL;
}

bool call_sites_redirect(const void *const *sites, size_t count, AnyFunction function) {
    (void)sites;
    (void)count;
    (void)function;
    return false;
}
