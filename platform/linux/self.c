#include "platform/self.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

void self_visit_arguments(void (*visit)(void *context, const char *word), void *context) {
    FILE *words = fopen("/proc/self/cmdline", "re");
    if (!words) {
        return;
    }
    char *word = NULL;
    size_t capacity = 0;
    while (getdelim(&word, &capacity, '\0', words) > 0) {
        visit(context, word);
    }
    free(word);
    (void)fclose(words);
}

bool self_is_in_image(const void *address) {
    Dl_info unused;
    return dladdr(address, &unused) != 0;
}

bool self_is_in_program(const void *address) {
    Dl_info object;
    Dl_info program;
    return dladdr(address, &object) && dladdr((const void *)getauxval(AT_ENTRY), &program) &&
           object.dli_fbase == program.dli_fbase;
}
