#include "project.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "dap/message.h"
#include "text/array.h"

Sources *sources;
static char *folder;
static Text events;
static ARRAY(char *) kept;
static ARRAY(Chunk *) loaded;

const char *keep(char *text) {
    ck_assert(text && ARRAY_PUSH(&kept, text));
    return text;
}

static const char *replace(const char *text, const char *from, const char *to) {
    Text result = {0};
    for (const char *found; (found = strstr(text, from)); text = found + strlen(from)) {
        text_format(&result, "%.*s%s", (int)(found - text), text, to);
    }
    text_append_string(&result, text);
    return keep(text_take(&result));
}

const char *expand(const char *text) {
    return replace(text, "$", folder);
}

const char *formatted(const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    return keep(text_take(&text));
}

static void make_folders_for(const char *path) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        mkdir(formatted("%.*s", (int)(slash - path), path), 0700);
    }
}

/* The kernel dates files by a coarse clock, so the tests set the date themselves. */
static void write_dated(const char *path, const char *text, struct timespec date) {
    make_folders_for(path);
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){date, date}, 0), 0);
}

void write_file(const char *path, const char *text) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    write_dated(path, text, now);
}

void write_old_file(const char *path, const char *text) {
    write_dated(path, text, (struct timespec){.tv_sec = 1});
}

void make_files(const char *const paths[]) {
    for (; *paths; paths++) {
        write_old_file(*paths, "");
    }
}

void make_link(const char *target, const char *path) {
    make_folders_for(path);
    ck_assert_int_eq(symlink(expand(target), path), 0);
}

static cJSON *parse(const char *json) {
    cJSON *tree = cJSON_Parse(expand(replace(json, "'", "\"")));
    ck_assert_msg(tree, "not JSON: %s", json);
    return tree;
}

const char *show(cJSON *json) {
    const char *text = keep(cJSON_PrintUnformatted(json));
    cJSON_Delete(json);
    return replace(replace(text, folder, "$"), "\"", "'");
}

static void record_event(void *context, const char *event, cJSON *body) {
    text_format(context, "%s %s\n", event, show(body));
}

const char *take_events(void) {
    return keep(text_take(&events));
}

const char *attach(const char *arguments) {
    cJSON *tree = parse(arguments);
    sources_detach(sources);
    static SourceEvents recorder = {record_event, &events};
    const char *problem = dap_sources_attach(
        sources, tree, (SourceStyle){.wants_uris = json_is_true(tree, "wantsUris")}, &recorder);
    cJSON_Delete(tree);
    return problem;
}

Chunk *load_as(const char *name, ChunkDescription description) {
    description.name = expand(name);
    description.name_length = strlen(description.name);
    description.text_length = description.text ? strlen(description.text) : 0;
    Chunk *chunk = sources_register(sources, &description);
    ck_assert(chunk && ARRAY_PUSH(&loaded, chunk));
    return chunk;
}

Chunk *load(const char *name) {
    return load_as(name, (ChunkDescription){.just_loaded = true});
}

static DocumentId open_tree(cJSON *source) {
    const char *error = NULL;
    DocumentId document = dap_sources_open(sources, source, &error);
    cJSON_Delete(source);
    ck_assert((document == 0) == (error != NULL));
    return document;
}

DocumentId open_source(const char *json) {
    return open_tree(parse(json));
}

DocumentId open_path(const char *path) {
    cJSON *source = cJSON_CreateObject();
    cJSON_AddStringToObject(source, "path", expand(path));
    return open_tree(source);
}

bool binds(const Chunk *chunk, const char *path) {
    DocumentId document = open_path(path);
    ChunkList list = sources_find(sources, document);
    bool listed = false;
    for (size_t index = 0; index < list.count; index++) {
        listed |= list.chunks[index] == chunk;
    }
    sources_release_all(sources, list);
    ck_assert(listed == sources_matches(sources, chunk, document));
    return listed;
}

const char *why_unbound(const char *path) {
    return replace(keep(sources_explain_unbound(sources, open_path(path))), folder, "$");
}

const char *shown_source(Chunk *chunk) {
    return show(dap_sources_describe(sources, chunk, 0));
}

const char *request_source(const char *arguments) {
    cJSON *tree = parse(arguments);
    const char *error = NULL;
    cJSON *body = dap_sources_content(sources, tree, &(Encoding){0}, &error);
    const char *result = keep(strdup(json_string(body, "content", error)));
    cJSON_Delete(tree);
    cJSON_Delete(body);
    return result;
}

void test_set_up(void) {
    char template[] = P_tmpdir "/moonstep-sources-XXXXXX";
    ck_assert(mkdtemp(template) && chdir(template) == 0);
    folder = getcwd(NULL, 0);
    sources = sources_create();
    attach("{}");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void test_tear_down(void) {
    for (size_t index = 0; index < loaded.count; index++) {
        sources_release(sources, loaded.items[index]);
    }
    sources_destroy(sources);
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    for (size_t index = 0; index < kept.count; index++) {
        free(kept.items[index]);
    }
    ARRAY_FREE(&kept);
    ARRAY_FREE(&loaded);
    text_free(&events);
    free(folder);
}
