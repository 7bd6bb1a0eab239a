#include "platform/self.h"

#include <stdlib.h>

#include "platform/windows/image.h"
#include "platform/windows/wide.h"

#include <shellapi.h>

/* In the code page in which the program's `main` got them. */
void self_visit_arguments(void (*visit)(void *context, const char *word), void *context) {
    int count = 0;
    wchar_t **words = CommandLineToArgvW(GetCommandLineW(), &count);
    for (int index = 0; words && index < count; index++) {
        char *word = wide_to(CP_ACP, words[index]);
        visit(context, word ? word : "");
        free(word);
    }
    LocalFree(words);
}

bool self_is_in_image(const void *address) {
    return image_at(address) != NULL;
}

bool self_is_in_program(const void *address) {
    return image_at(address) == GetModuleHandleW(NULL);
}
