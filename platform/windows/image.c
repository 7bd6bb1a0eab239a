#include "platform/windows/image.h"

#include <stdbool.h>
#include <string.h>

_Atomic HMODULE image_of_lua;

HMODULE image_at(const void *address) {
    MEMORY_BASIC_INFORMATION region;
    bool is_image = VirtualQuery(address, &region, sizeof region) && region.Type == MEM_IMAGE;
    return is_image ? region.AllocationBase : NULL;
}

HMODULE image_of_self(void) {
    return image_at((void *)image_of_self);
}

void image_keep_loaded(HMODULE image) {
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       (const wchar_t *)image, &image);
}

void **image_find_import(HMODULE image, const char *name) {
    char *base = (char *)image;
    const IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    DWORD table =
        headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    for (const IMAGE_IMPORT_DESCRIPTOR *library = (void *)(base + table);
         table && library->OriginalFirstThunk; library++) {
        const IMAGE_THUNK_DATA *entry = (void *)(base + library->OriginalFirstThunk);
        for (void **place = (void **)(base + library->FirstThunk); entry->u1.AddressOfData;
             entry++, place++) {
            const IMAGE_IMPORT_BY_NAME *import = (void *)(base + entry->u1.AddressOfData);
            if (!IMAGE_SNAP_BY_ORDINAL(entry->u1.Ordinal) && strcmp(import->Name, name) == 0) {
                return place;
            }
        }
    }
    return NULL;
}

/* Every Lua's io library calls setvbuf. */
void *image_find_in_c_library(const char *name) {
    void **import = image_of_lua ? image_find_import(image_of_lua, "setvbuf") : NULL;
    HMODULE library = import ? image_at(*import) : NULL;
    return library ? (void *)GetProcAddress(library, name) : NULL;
}
