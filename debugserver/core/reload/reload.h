/* Hot reload: gives a loaded file new code, without running its top level again. plan.h has the
 * design. Only the OS thread that is running the state may call it. */
#ifndef MOONSTEP_CORE_RELOAD_RELOAD_H
#define MOONSTEP_CORE_RELOAD_RELOAD_H

#include "engine/engine.h"
#include "sources/sources.h"
#include "text/legacy.h"

typedef struct ReloadEdit {
    const char *text; /* NULL to read the file again. */
    /* Unless NULL, the program must be running the new text or one with such a fingerprint. */
    const uint64_t *bases;
    size_t base_count;
} ReloadEdit;

typedef struct Reload {
    lua_State *thread; /* A spare coroutine with an empty stack, in a protected call. */
    Engine *engine;
    Sources *sources;
    DocumentId document;
    ReloadEdit edit;
    const Encoding *encoding; /* Of the program's files. An edit's text is in UTF-8. */
    bool is_past;

    /* lua_pcall for all results, under a limit of time. */
    int (*call)(void *context, lua_State *thread, int argument_count);

    /* Comes just before old code moves to its new lines. Place them again after the reload. */
    void (*lift_breakpoints)(void *context);
    void *context;
} Reload;

typedef enum ReloadOutcome {
    RELOAD_DONE,
    RELOAD_REFUSED,
    RELOAD_NOT_LOADED, /* This state does not have the file. */
} ReloadOutcome;

typedef enum ReloadChangeKind {
    RELOAD_REPLACED, /* A function has new code. */
    RELOAD_ADDED,
    RELOAD_CHANGED, /* A value is new, or has been removed. */
    RELOAD_LEFT_OUT,
} ReloadChangeKind;

typedef struct ReloadChange {
    ReloadChangeKind kind;
    char *name;
    char *reason; /* Why it was left out, or NULL. */
    int line;     /* Of what was left out: in the new text, or in the old if it was removed. */
} ReloadChange;

typedef struct ReloadReport {
    ARRAY(ReloadChange) changes;
    Text refusal; /* Unless it was done, the reason. Nothing has changed then. */
} ReloadReport;

ReloadOutcome reload_file(const Reload *reload, ReloadReport *report);
void reload_report_free(ReloadReport *report);

#endif
