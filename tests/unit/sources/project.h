/* What the tests of sources share. Each starts in an empty folder with a client attached. In any
 * text given to or by these helpers, "$" stands for that folder, and ' for " in JSON. Results last
 * until the test ends.
 */
#ifndef TESTS_UNIT_SOURCES_PROJECT_H
#define TESTS_UNIT_SOURCES_PROJECT_H

#include <string.h>

#include "dap/sources.h"
#include "test.h"

extern Sources *sources;

/* Frees `text` when the test ends. */
const char *keep(char *text);
const char *expand(const char *text);
const char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Makes the folders too. Each write is dated later than anything before it. */
void write_file(const char *path, const char *text);

/* These date their files before the program's start. MAKE_FILES makes empty ones. */
void write_old_file(const char *path, const char *text);
#define MAKE_FILES(...) make_files((const char *[]){__VA_ARGS__, NULL})
void make_files(const char *const paths[]);
void make_link(const char *target, const char *path);

/* Gives the error, or NULL. */
const char *attach(const char *arguments);

Chunk *load(const char *name);
Chunk *load_as(const char *name, ChunkDescription description);
DocumentId open_path(const char *path);
DocumentId open_source(const char *json);
bool binds(const Chunk *chunk, const char *path);
const char *why_unbound(const char *path);

/* Takes `json`. */
const char *show(cJSON *json);
const char *shown_source(Chunk *chunk);

/* The content that a `source` request gives, or its error. */
const char *request_source(const char *arguments);

/* The events since the last call, one a line. */
const char *take_events(void);

#endif
