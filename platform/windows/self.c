#include "platform/self.h"

#include <stdlib.h>
#include <string.h>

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

bool self_program_has_text(const char *text) {
    const char *base = (const char *)GetModuleHandleW(NULL);
    const IMAGE_NT_HEADERS *headers = (const void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    const IMAGE_SECTION_HEADER *section = IMAGE_FIRST_SECTION(headers);
    size_t length = strlen(text);
    for (int left = headers->FileHeader.NumberOfSections; left > 0; left--, section++) {
        DWORD use = IMAGE_SCN_MEM_READ | IMAGE_SCN_MEM_WRITE | IMAGE_SCN_MEM_DISCARDABLE;
        size_t size =
            (section->Characteristics & use) == IMAGE_SCN_MEM_READ ? section->Misc.VirtualSize : 0;
        for (size_t offset = 0; offset + length <= size; offset++) {
            const char *start = base + section->VirtualAddress + offset;
            if (start != text && *start == *text && memcmp(start, text, length) == 0) {
                return true;
            }
        }
    }
    return false;
}
