/* Preloaded beside ThreadSanitizer, which follows only the plain longjmp. A stock Lua raises its
 * errors with these two, and the sanitizer's record of the stack would then grow without bound. */
#undef _FORTIFY_SOURCE
#include <setjmp.h>

void __longjmp_chk(jmp_buf place, int value);

void __longjmp_chk(jmp_buf place, int value) {
    longjmp(place, value);
}

void _longjmp(jmp_buf env, int val) {
    longjmp(env, val);
}
