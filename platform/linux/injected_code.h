/* The routines that an injection writes into a process, and their mailbox. It is for x86-64, and
 * for this folder alone. The routines stay there for good, since a coroutine may inherit one as its
 * hook.
 */
#ifndef MOONSTEP_PLATFORM_LINUX_INJECTED_CODE_H
#define MOONSTEP_PLATFORM_LINUX_INJECTED_CODE_H

#include "platform/injection.h"

#define SPELLING(word) #word
#define TEXT_OF(macro) SPELLING(macro)
#define INJECTION_ENTRY_NAME TEXT_OF(INJECTION_ENTRY)

enum {
    INJECTED_IMPORT_COUNT = 9,
    INJECTED_PATH_CAPACITY = 200,
};

/* The functions of the process's that the routines call. The first is lua_sethook. */
extern const char *const injected_imports[INJECTED_IMPORT_COUNT];

typedef struct MailboxSetup {
    uint64_t imports[INJECTED_IMPORT_COUNT];
    uint64_t entry;      /* Of the module, or 0 until it is loaded. */
    uint64_t load_error; /* The address of the loader's message, or 0. */
    /* A hook in this range is the debugger's, and is left alone. */
    uint64_t module_start;
    uint64_t module_end;
    /* The process counts the calls of injected_set_hook, and those that found a hook in the way. */
    uint64_t hooks_tried;
    uint64_t hooks_declined;
    AttachRequest request;
} MailboxSetup;

/* It starts as zeros. The client writes `setup`, and the process all the rest. */
typedef struct Mailbox {
    MailboxSetup setup;
    AttachAnswer answer;
    uint64_t program_hook; /* The one function that a borrowed hook may stand in front of. */
    /* While it has their token, threads wait for another to set hooks. The client sets it. */
    uint64_t hold;
    uint64_t loads_in_progress;
} Mailbox;

/* It follows the routines. */
typedef struct InjectedConstants {
    uint64_t mailbox;
    char path[INJECTED_PATH_CAPACITY]; /* Of the module, as the process sees it. */
} InjectedConstants;

/* The routines, as data. The first is the trampoline that tracing_divert needs. The next two take a
 * coroutine, and the three for a hold take its token. */
extern const unsigned char injected_start[], injected_set_hook[], injected_load[], injected_hook[],
    injected_await_hold[], injected_require_hold[], injected_end_hold[], injected_end[];

#endif
