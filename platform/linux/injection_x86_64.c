#include "platform/injection.h"

#include <assert.h>
#include <cpuid.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <uv.h>

#include "platform/linux/call_filter.h"
#include "platform/linux/injected_code.h"
#include "platform/linux/lent_file.h"
#include "platform/linux/proc_files.h"
#include "platform/linux/tracing.h"
#include "platform/process_objects.h"

enum {
    PAGE_BYTES = 4096,
    AUXILIARY_CAPACITY = 1024,
    STATUS_CAPACITY = 4096,
    /* glibc once had its waiting calls in two libraries, and a sanitizer adds a third. */
    C_LIBRARY_LIMIT = 4,
    /* lua_sethook has made its stores by the end of this many bytes. */
    SET_HOOK_SIZE = 256,
    /* The bytes of stack that each kind of call may need, and that Lua may be using. */
    HOOK_STACK = 32 << 10,
    LOAD_STACK = 256 << 10,
    LUA_STACK = 4 << 20,
    /* A thread's other calls are a load and the two ends of a hold. */
    OTHER_CALL_LIMIT = 8,
    HOOK_LIMIT = THREAD_CALL_LIMIT - OTHER_CALL_LIMIT,
    HOLD_LIMIT_NANOSECONDS = 1000 * 1000 * 1000,
    LOOK_NANOSECONDS = 20 * 1000,
    /* Another debugger may refuse us a thread, and let go of it before we can see who it was. */
    VISIT_ATTEMPTS = 5,
};

typedef struct AddressRange {
    uint64_t start;
    uint64_t end;
} AddressRange;

typedef struct KnownRegion {
    AddressRange range;
    bool is_main_stack;
    bool is_generated_code;
} KnownRegion;

typedef struct HookOrder {
    StoppedThread *owner;
    uint64_t coroutine;
} HookOrder;

struct Injection {
    int pid;
    char image[AUXILIARY_CAPACITY]; /* It changes if the process calls exec, or another gets its
                                       pid. */
    bool has_glibc;
    bool has_own_vm;
    AddressRange c_libraries[C_LIBRARY_LIMIT];
    size_t c_library_count;
    AddressRange spare_code; /* The largest of each. */
    AddressRange spare_data;
    MailboxSetup setup;
    LentFile module;
    bool is_installed;
    uint64_t hooks_ordered; /* Of threads that were diverted, in all visits. */

    /* During a visit. */
    Tracing tracing;
    KnownRegion *regions;
    size_t region_count;
    HookOrder hooks[HOOK_LIMIT];
    size_t hook_count;
    bool is_carried_out;
};

static bool contains(AddressRange range, uint64_t address) {
    return address >= range.start && address < range.end;
}

static uint64_t code_size(void) {
    return (uintptr_t)injected_end - (uintptr_t)injected_start;
}

static uint64_t address_of(const Injection *injection, const unsigned char *routine) {
    return injection->spare_code.end - sizeof(InjectedConstants) -
           ((uintptr_t)injected_end - (uintptr_t)routine);
}

static uint64_t mailbox_address(const Injection *injection) {
    return injection->spare_data.end - sizeof(Mailbox);
}

static bool refuse(char reason[REFUSAL_CAPACITY], const char *cause) {
    (void)snprintf(reason, REFUSAL_CAPACITY, "%s", cause);
    return false;
}

/* ---- Looking ---- */

static void keep_larger(AddressRange *spare, uint64_t used_end) {
    AddressRange rest = {used_end, (used_end + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES};
    if (rest.end - rest.start > spare->end - spare->start) {
        *spare = rest;
    }
}

/* Our VM takes the place of any other Lua, and has the module's entry point itself. */
static void find_imports(Injection *injection, const LoadedObject *object) {
    uint64_t entry = object_find_symbol(object, INJECTION_ENTRY_NAME);
    bool is_own_vm = object_find_symbol(object, "moonstep_listen") != 0;
    for (size_t index = 0; index < INJECTED_IMPORT_COUNT; index++) {
        uint64_t *import = &injection->setup.imports[index];
        uint64_t address =
            !*import || is_own_vm ? object_find_symbol(object, injected_imports[index]) : 0;
        *import = address ? address : *import;
    }
    if (entry && !injection->has_own_vm) {
        ObjectExtent extent = object_extent(object);
        injection->setup.entry = entry;
        injection->setup.module_start = is_own_vm ? 0 : extent.code_start;
        injection->setup.module_end = is_own_vm ? 0 : extent.code_end;
        injection->has_own_vm = is_own_vm;
    }
}

/* Only an object that lasts as long as Lua can lend its spare bytes: the C and the math library,
 * the loader, and Lua itself. The loader uses the end of its own data. */
static void look_at_object(void *context, const LoadedObject *object) {
    Injection *injection = context;
    find_imports(injection, object);
    ObjectExtent extent = object_extent(object);
    bool is_glibc = object_find_symbol(object, "gnu_get_libc_version") != 0;
    bool lends_data = is_glibc || object_find_symbol(object, "fegetround") ||
                      object_find_symbol(object, "lua_sethook");
    injection->has_glibc |= is_glibc;
    if (object_find_symbol(object, "nanosleep") && injection->c_library_count < C_LIBRARY_LIMIT) {
        injection->c_libraries[injection->c_library_count++] =
            (AddressRange){extent.code_start, extent.code_end};
    }
    if (lends_data) {
        keep_larger(&injection->spare_data, extent.data_end);
    }
    if (lends_data || object_find_symbol(object, "_rtld_global")) {
        keep_larger(&injection->spare_code, extent.code_end);
    }
}

static const char *find_obstacle(const Injection *injection) {
    char status[STATUS_CAPACITY];
    proc_read(injection->pid, "status", status, sizeof status);
    unsigned features[4] = {0};
    __get_cpuid(1, &features[0], &features[1], &features[2], &features[3]);
    if (!injection->has_glibc) {
        return "it does not use glibc as a shared library, which the module needs";
    }
    for (size_t index = 0; index < INJECTED_IMPORT_COUNT; index++) {
        if (!injection->setup.imports[index]) {
            return "it lacks dlopen, or the functions of Lua's for hooks";
        }
    }
    if (strstr(status, "\nState:\tT")) {
        return "a signal has stopped it: let it continue first";
    }
    if (strstr(status, "\nx86_Thread_features:\tshstk") || !(features[2] & bit_OSXSAVE)) {
        return "its threads cannot be diverted, because of a shadow stack or the lack of XSAVE";
    }
    bool has_room = injection->spare_code.start <= address_of(injection, injected_start) &&
                    injection->spare_data.start <= mailbox_address(injection) &&
                    injection->spare_code.start > 0 && injection->spare_data.start > 0;
    return has_room ? NULL
                    : "its libraries leave no spare bytes for the code that loads the module";
}

Injection *injection_open(int pid, char reason[REFUSAL_CAPACITY]) {
    Injection *injection = calloc(1, sizeof *injection);
    int status = UV_ENOMEM;
    if (injection) {
        injection->pid = pid;
        proc_read(pid, "auxv", injection->image, sizeof injection->image);
        status = process_visit_objects(pid, look_at_object, injection);
    }
    const char *obstacle = status == 0 ? find_obstacle(injection) : NULL;
    if (status < 0) {
        process_explain_refusal(pid, status, reason);
    } else if (!obstacle || refuse(reason, obstacle)) {
        return injection;
    }
    free(injection);
    return NULL;
}

static bool is_same_image(const Injection *injection) {
    char image[AUXILIARY_CAPACITY] = "";
    return proc_read(injection->pid, "auxv", image, sizeof image) > 0 &&
           memcmp(image, injection->image, sizeof image) == 0;
}

static bool read_mailbox(const Injection *injection, Mailbox *mailbox) {
    return process_read(injection->pid, mailbox_address(injection), mailbox, sizeof *mailbox) == 0;
}

/* A debugger that comes at the same time puts its request in the place of ours. */
static bool holds_request(const Injection *injection, const Mailbox *mailbox) {
    return mailbox->setup.request.number == injection->setup.request.number;
}

void injection_close(Injection *injection) {
    Mailbox mailbox;
    if (injection->is_installed && is_same_image(injection) && read_mailbox(injection, &mailbox) &&
        holds_request(injection, &mailbox)) {
        uint64_t address = mailbox_address(injection) + offsetof(Mailbox, setup.request.number);
        tracing_write_data(injection->pid, address, &(uint64_t){0}, sizeof(uint64_t));
    }
    file_take_back(&injection->module);
    free(injection->regions);
    free(injection);
}

bool injection_has_module(const Injection *injection) {
    return injection->setup.entry != 0;
}

bool injection_provide_module(Injection *injection, const char *path,
                              char reason[REFUSAL_CAPACITY]) {
    return file_lend(&injection->module, injection->pid, path, INJECTED_PATH_CAPACITY) ||
           refuse(reason, "it cannot read the module, and none of its /tmp, /var/tmp, /dev/shm and "
                          "/run can take a copy that may be executed");
}

/* ---- Planning ---- */

static void add_region(void *context, const MemoryRegion *region) {
    Injection *injection = context;
    KnownRegion *regions =
        reallocarray(injection->regions, injection->region_count + 1, sizeof *regions);
    if (regions) {
        injection->regions = regions;
        regions[injection->region_count++] = (KnownRegion){
            .range = {region->start, region->end},
            .is_main_stack = strcmp(region->path, "[stack]") == 0,
            .is_generated_code = region->is_executable && !region->path[0],
        };
    }
}

static KnownRegion find_region(const Injection *injection, uint64_t address) {
    for (size_t index = 0; index < injection->region_count; index++) {
        if (contains(injection->regions[index].range, address)) {
            return injection->regions[index];
        }
    }
    return (KnownRegion){0};
}

static bool is_in_c_library(const Injection *injection, const StoppedThread *thread) {
    for (size_t index = 0; index < injection->c_library_count; index++) {
        if (contains(injection->c_libraries[index], thread->registers.rip)) {
            return true;
        }
    }
    return false;
}

/* The main stack grows by itself, and glibc keeps a thread's own data at the top of any other. A
 * language such as Go, or a library of fibers, runs on small stacks in its heap instead. */
static bool has_stack(const Injection *injection, const StoppedThread *thread, uint64_t size) {
    KnownRegion stack = find_region(injection, thread->registers.rsp);
    return stack.is_main_stack || (contains(stack.range, thread->registers.fs_base) &&
                                   thread->registers.rsp - stack.range.start >= size);
}

ThreadPlace injection_place(const Injection *injection, const StoppedThread *thread) {
    if (!thread || !has_stack(injection, thread, LOAD_STACK)) {
        return PLACE_UNSAFE;
    }
    if (is_in_c_library(injection, thread)) {
        return tracing_wait_place(thread);
    }
    return find_region(injection, thread->registers.rip).is_generated_code ? PLACE_GENERATED_CODE
                                                                           : PLACE_UNSAFE;
}

StoppedThread *injection_main_thread(Injection *injection) {
    StoppedThread *first = injection->tracing.threads;
    return first->id == injection->pid && first->is_plain ? first : NULL;
}

/* The main thread comes first, if it can serve. */
static StoppedThread *find_thread(Injection *injection,
                                  bool (*serves)(const Injection *, const StoppedThread *)) {
    for (size_t index = 0; index < injection->tracing.count; index++) {
        StoppedThread *thread = &injection->tracing.threads[index];
        if (thread->is_plain && serves(injection, thread)) {
            return thread;
        }
    }
    return NULL;
}

static bool is_waiting(const Injection *injection, const StoppedThread *thread) {
    return is_in_c_library(injection, thread) && injection_place(injection, thread) != PLACE_UNSAFE;
}

StoppedThread *injection_waiting_thread(Injection *injection) {
    return find_thread(injection, is_waiting);
}

StoppedThread *injection_stack_owner(Injection *injection, uint64_t stack_address) {
    StoppedThread *owner = NULL;
    uint64_t nearest = LUA_STACK;
    for (size_t index = 0; index < injection->tracing.count; index++) {
        StoppedThread *thread = &injection->tracing.threads[index];
        if (thread->is_plain && stack_address - thread->registers.rsp < nearest) {
            nearest = stack_address - thread->registers.rsp;
            owner = thread;
        }
    }
    bool is_same_stack =
        owner && stack_address < find_region(injection, owner->registers.rsp).range.end;
    return is_same_stack && has_stack(injection, owner, HOOK_STACK) ? owner : NULL;
}

bool injection_set_hook(Injection *injection, StoppedThread *owner, uint64_t coroutine) {
    if (injection->hook_count == HOOK_LIMIT) {
        return false;
    }
    injection->hooks[injection->hook_count++] = (HookOrder){owner, coroutine};
    return true;
}

/* It comes before those that the thread has already. */
static void add_call(const Injection *injection, StoppedThread *thread,
                     const unsigned char *routine, uint64_t argument) {
    assert(thread->call_count < THREAD_CALL_LIMIT);
    memmove(thread->calls + 1, thread->calls, thread->call_count++ * sizeof(ThreadCall));
    thread->calls[0] = (ThreadCall){address_of(injection, routine), argument};
}

/* The module joins an event loop as that begins its next wait. */
bool injection_load(Injection *injection, StoppedThread *thread, uint64_t coroutine) {
    if (thread->call_count >= OTHER_CALL_LIMIT - 2) {
        return false;
    }
    add_call(injection, thread, injected_load, coroutine);
    thread->leaves_its_wait |= coroutine != 0;
    return true;
}

static bool can_be_diverted(const Injection *injection, const StoppedThread *thread) {
    return has_stack(injection, thread, HOOK_STACK);
}

/* Gives the thread that ends the hold, if there is one. A load comes last, since it may need a lock
 * that a held thread has. */
static StoppedThread *assign_hooks(Injection *injection, uint64_t token) {
    bool needs_hold = false;
    for (size_t index = 0; index < injection->hook_count; index++) {
        needs_hold |= !injection->hooks[index].owner;
    }
    StoppedThread *setter = needs_hold ? find_thread(injection, can_be_diverted) : NULL;
    for (size_t index = 0; setter && index < injection->tracing.count; index++) {
        StoppedThread *thread = &injection->tracing.threads[index];
        if (thread->is_plain && can_be_diverted(injection, thread)) {
            add_call(injection, thread, thread == setter ? injected_end_hold : injected_await_hold,
                     token);
        }
    }
    for (size_t index = 0; index < injection->hook_count; index++) {
        HookOrder order = injection->hooks[index];
        if (setter || order.owner) {
            add_call(injection, setter ? setter : order.owner, injected_set_hook, order.coroutine);
        }
    }
    if (setter) {
        add_call(injection, setter, injected_require_hold, token);
    }
    return setter;
}

/* ---- Acting ---- */

/* An earlier attach has written the same routines, so a hook that it left is never led astray. The
 * request comes last, since such a hook may be waiting for one. */
static int install(Injection *injection) {
    InjectedConstants constants = {.mailbox = mailbox_address(injection)};
    memcpy(constants.path, injection->module.path,
           strnlen(injection->module.path, sizeof constants.path - 1));
    const Tracing *tracing = &injection->tracing;
    int status = tracing_write_code(tracing, address_of(injection, injected_start), injected_start,
                                    code_size());
    if (status == 0) {
        status = tracing_write_code(tracing, address_of(injection, injected_end), &constants,
                                    sizeof constants);
    }
    injection->setup.request.hook = address_of(injection, injected_hook);
    if (status == 0) {
        status = tracing_write_data(injection->pid, constants.mailbox, &injection->setup,
                                    sizeof injection->setup);
    }
    injection->is_installed = status == 0;
    return status;
}

static bool has_calls(const Injection *injection, const StoppedThread *thread) {
    (void)injection;
    return thread->call_count > 0;
}

/* A thread that could not be diverted stays stopped until the hold has ended. */
static void run_hold(Injection *injection) {
    for (size_t index = 0; index < injection->tracing.count; index++) {
        if (injection->tracing.threads[index].is_diverted) {
            tracing_let_go(&injection->tracing.threads[index]);
        }
    }
    uint64_t deadline = uv_hrtime() + HOLD_LIMIT_NANOSECONDS;
    Mailbox mailbox;
    while (read_mailbox(injection, &mailbox) && mailbox.hold != 0 && uv_hrtime() < deadline) {
        nanosleep(&(struct timespec){.tv_nsec = LOOK_NANOSECONDS}, NULL);
    }
}

static void count_orders(Injection *injection, const StoppedThread *setter) {
    for (size_t index = 0; index < injection->hook_count; index++) {
        const StoppedThread *thread = setter ? setter : injection->hooks[index].owner;
        bool is_ordered = thread && thread->is_diverted;
        injection->hooks_ordered += is_ordered;
        injection->is_carried_out &= is_ordered;
    }
}

/* One write begins the hold, once every thread has been diverted. If we are killed before that, no
 * thread waits and no hook is set. */
static int carry_out(Injection *injection) {
    uint64_t token = (uint32_t)uv_hrtime() | 1;
    const StoppedThread *setter = assign_hooks(injection, token);
    int status =
        find_thread(injection, has_calls) && !injection->is_installed ? install(injection) : 0;
    injection->is_carried_out = true;
    for (size_t index = 0; status == 0 && index < injection->tracing.count; index++) {
        StoppedThread *thread = &injection->tracing.threads[index];
        if (thread->call_count > 0) {
            tracing_divert(&injection->tracing, thread, address_of(injection, injected_start));
            injection->is_carried_out &= thread->is_diverted;
        }
    }
    count_orders(injection, setter);
    if (status == 0 && setter && setter->is_diverted) {
        uint64_t hold = mailbox_address(injection) + offsetof(Mailbox, hold);
        status = tracing_write_data(injection->pid, hold, &token, sizeof token);
        run_hold(injection);
    }
    return status;
}

/* A thread that is changing a hook would undo only a part of our change. */
static bool is_changing_hook(const Injection *injection, const StoppedThread *thread) {
    uint64_t position = thread->registers.rip;
    return position - injection->setup.imports[0] < SET_HOOK_SIZE ||
           position - address_of(injection, injected_start) < code_size();
}

typedef struct Visit {
    Injection *injection;
    void (*plan)(void *context);
    void *context;
    int status;
    const char *obstacle;
    bool is_traced; /* By another debugger. */
} Visit;

/* Any thread may be the one whose hook fires. */
static const char *check_call_filters(const Tracing *tracing) {
    const char *obstacle = NULL;
    for (size_t index = 0; index < tracing->count && !obstacle; index++) {
        const StoppedThread *thread = &tracing->threads[index];
        obstacle = thread->is_stopped ? call_filter_obstacle(thread->id) : NULL;
    }
    return obstacle;
}

/* A hook may have loaded the module since we looked. Its own hooks must then be left alone. */
static void notice_module(Injection *injection, uint64_t entry) {
    MailboxSetup *setup = &injection->setup;
    if (setup->entry || !entry) {
        return;
    }
    AddressRange code = find_region(injection, entry).range;
    setup->entry = entry;
    setup->module_start = code.start;
    setup->module_end = code.end;
    uint64_t address = mailbox_address(injection) + offsetof(Mailbox, setup.module_start);
    tracing_write_data(injection->pid, address, &code, sizeof code);
}

static void visit_on_own_thread(void *argument) {
    Visit *visit = argument;
    Injection *injection = visit->injection;
    visit->status = tracing_stop(&injection->tracing, injection->pid);
    visit->is_traced = visit->status == UV_EPERM && injection->tracing.has_other_tracer;
    Mailbox mailbox = {0};
    if (visit->status == 0 && !(injection->tracing.count > 0 && is_same_image(injection) &&
                                read_mailbox(injection, &mailbox))) {
        visit->status = UV_ESRCH;
    }
    if (visit->status == 0 && !injection->is_installed) {
        visit->obstacle = check_call_filters(&injection->tracing);
    }
    if (visit->status == 0 && !visit->obstacle && mailbox.loads_in_progress == 0 &&
        !find_thread(injection, is_changing_hook)) {
        injection->hook_count = injection->region_count = 0;
        process_visit_regions(injection->pid, add_region, injection);
        notice_module(injection, mailbox.setup.entry);
        visit->plan(visit->context);
        visit->status = carry_out(injection);
    }
    tracing_finish(&injection->tracing);
}

VisitOutcome injection_visit(Injection *injection, AttachRequest request,
                             void (*plan)(void *context), void *context,
                             char reason[REFUSAL_CAPACITY]) {
    if (!injection->is_installed) {
        injection->setup.request = request;
    }
    injection->is_carried_out = false;
    Visit visit = {injection, plan, context, UV_EPERM, NULL, false};
    int status = UV_EPERM;
    for (int count = 0; count < VISIT_ATTEMPTS && status == UV_EPERM && !visit.is_traced; count++) {
        uv_thread_t thread;
        if ((status = uv_thread_create(&thread, visit_on_own_thread, &visit)) == 0) {
            uv_thread_join(&thread);
            status = visit.status;
        }
    }
    if (visit.is_traced) {
        refuse(reason, "another debugger is tracing it");
    } else if (status < 0) {
        process_explain_refusal(injection->pid, status, reason);
    } else if (visit.obstacle) {
        refuse(reason, visit.obstacle);
    } else {
        return injection->is_carried_out ? VISIT_COMPLETE : VISIT_INCOMPLETE;
    }
    return VISIT_FAILED;
}

InjectionState injection_poll(Injection *injection, AttachAnswer *answer,
                              char reason[REFUSAL_CAPACITY]) {
    /* The number is written last, and one read is not atomic. */
    Mailbox mailbox;
    Mailbox again;
    if (!read_mailbox(injection, &mailbox) || !read_mailbox(injection, &again)) {
        process_explain_refusal(injection->pid, UV_ESRCH, reason);
        return INJECTION_FAILED;
    }
    *answer = again.answer;
    bool is_answered =
        injection->is_installed && mailbox.answer.number == injection->setup.request.number;
    uint64_t error = is_answered               ? answer->error
                     : injection->is_installed ? mailbox.setup.load_error
                                               : 0;
    if (error) {
        process_read_string(injection->pid, error, reason, REFUSAL_CAPACITY);
        return INJECTION_FAILED;
    }
    if (is_answered) {
        return INJECTION_ANSWERED;
    }
    if (injection->is_installed && !holds_request(injection, &mailbox)) {
        refuse(reason, is_same_image(injection) ? "another debugger is attaching to it"
                                                : "it has started another program");
        return INJECTION_FAILED;
    }
    return mailbox.loads_in_progress > 0 ? INJECTION_LOADING : INJECTION_WAITING;
}

HookProgress injection_hook_progress(const Injection *injection) {
    Mailbox mailbox;
    if (!read_mailbox(injection, &mailbox) || !holds_request(injection, &mailbox)) {
        return HOOKS_SET; /* The process has ended, or is another debugger's by now. */
    }
    if (mailbox.setup.hooks_tried < injection->hooks_ordered) {
        return HOOKS_PENDING;
    }
    return mailbox.setup.hooks_declined > 0 ? HOOKS_DECLINED : HOOKS_SET;
}
