#include "library/parts.h"

#include <string.h>
#include <uv.h>

#include "library/files.h"
#include "platform/process_memory.h"
#include "platform/self.h"
#include "text/array.h"

/* This code may be in a program, or in the client's module for a stock Lua. */
static void find_own_folder(void *folder, const MemoryRegion *region) {
    uintptr_t address = (uintptr_t)find_own_folder;
    if (address >= region->start && address < region->end) {
        text_append(folder, region->path, (size_t)(files_base_name(region->path) - region->path));
    }
}

bool parts_find_module(int minor_version, Text *path) {
    /* Each pair is for the build tree, and then for an installation. */
    static const char *const from_program[] = {BUILT_MODULE, INSTALLED_MODULE};
    static const char *const from_module[] = {"../../" BUILT_MODULE,
                                              "../../?/moonstep" MODULE_ENDING};
    const char *const *patterns = self_is_in_program(from_program) ? from_program : from_module;
    Text folder = {0};
    process_visit_regions(PROCESS_SELF, find_own_folder, &folder);
    bool is_found = false;
    for (size_t index = 0; index < COUNT_OF(from_program) && !is_found; index++) {
        const char *pattern = patterns[index];
        const char *version = strchr(pattern, '?');
        text_truncate(path, 0);
        text_format(path, "%s%.*s5.%d%s", pattern[0] == '/' ? "" : text_string(&folder),
                    (int)(version - pattern), pattern, minor_version, version + 1);
        uv_fs_t request;
        is_found = uv_fs_access(NULL, &request, text_string(path), 0, NULL) == 0;
        uv_fs_req_cleanup(&request);
    }
    text_free(&folder);
    return is_found;
}

void parts_find_interpreter(Text *path) {
    /* From that program itself, from a module in the build tree, and from an installed one. */
    static const char *const folders[] = {"", "../../../debugserver/", "../../../../bin/"};
    Text own = {0};
    process_visit_regions(PROCESS_SELF, find_own_folder, &own);
    bool is_found = false;
    for (size_t index = 0; index < COUNT_OF(folders) && own.length > 0 && !is_found; index++) {
        text_truncate(path, 0);
        text_format(path, "%s%smoonstep" PROGRAM_ENDING, text_string(&own), folders[index]);
        bool is_folder = false;
        is_found = file_examine(text_string(path), &is_folder) == 0 && !is_folder;
    }
    if (!is_found) {
        text_truncate(path, 0);
        text_append_string(path, "moonstep");
    }
    text_free(&own);
}
