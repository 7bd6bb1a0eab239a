#include "platform/self.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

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
