/* This follows the Itanium C++ ABI, so that neither building nor loading the VM needs C++. */
#include "execute/unwind.h"

#include <string.h>
#include <unwind.h>

#include "platform/plugin.h"

/* A process has one C++ runtime. Each state that needs it stores the same addresses here. */
static struct {
    void *(*_Atomic allocate_exception)(size_t size);
    void (*_Atomic throw_exception)(void *exception, void *type, void (*destroy)(void *));
    void *(*_Atomic begin_catch)(void *exception);
    void (*_Atomic end_catch)(void);
    void *_Atomic pointer_type;
} runtime;

/* Of any state. A personality routine is given no context of ours. */
static _Thread_local Catch *innermost;

bool unwind_is_expected(void) {
    /* The handle is never closed, so that the runtime stays loaded. */
    void *library = plugin_open_loaded("/liblua5.4-c++.so");
    if (!library) {
        return false;
    }
    runtime.allocate_exception = plugin_find(library, "__cxa_allocate_exception");
    runtime.throw_exception = plugin_find(library, "__cxa_throw");
    runtime.begin_catch = plugin_find(library, "__cxa_begin_catch");
    runtime.end_catch = plugin_find(library, "__cxa_end_catch");
    runtime.pointer_type = plugin_find(library, "_ZTIPv"); /* typeid(void *) */
    return runtime.allocate_exception && runtime.throw_exception && runtime.begin_catch &&
           runtime.end_catch && runtime.pointer_type;
}

/* The unwinder asks this about the frame of run_as_handler: first whether it catches, and again
 * once every destructor above it has run. A thread that is being cancelled passes through. */
_Unwind_Reason_Code unwind_personality(int version, _Unwind_Action actions,
                                       _Unwind_Exception_Class exception_class,
                                       struct _Unwind_Exception *exception,
                                       struct _Unwind_Context *frame);

__attribute__((used, visibility("hidden"))) _Unwind_Reason_Code
unwind_personality(int version, _Unwind_Action actions, _Unwind_Exception_Class exception_class,
                   struct _Unwind_Exception *exception, struct _Unwind_Context *frame) {
    (void)version, (void)exception_class, (void)frame;
    if (actions & _UA_SEARCH_PHASE) {
        return _URC_HANDLER_FOUND;
    }
    if (actions & _UA_FORCE_UNWIND) {
        return _URC_CONTINUE_UNWIND;
    }
    runtime.begin_catch(exception);
    runtime.end_catch();
    Catch *catch_point = innermost;
    innermost = catch_point->outer_on_os_thread;
    if (catch_point->status == LUA_OK) {
        catch_point->status = LUA_ERRRUN;
    }
    longjmp(catch_point->jump, 1);
}

/* The directive gives this function's frame its personality, as a 4-byte relative address. Coming
 * last, it also keeps the call from being a tail call. */
static NEVER_INLINE void run_as_handler(lua_State *thread, ProtectedWork *work, void *context) {
    work(thread, context);
    __asm__ volatile(".cfi_personality 0x1b, unwind_personality");
}

void unwind_catch(Catch *catch_point, ProtectedWork *work, void *context) {
    catch_point->outer_on_os_thread = innermost;
    innermost = catch_point;
    run_as_handler(catch_point->thread, work, context);
    innermost = catch_point->outer_on_os_thread;
}

void unwind_throw(void) {
    assert(innermost && innermost->status != LUA_OK);
    void **exception = runtime.allocate_exception(sizeof *exception);
    *exception = NULL;
    runtime.throw_exception((void *)exception, runtime.pointer_type, NULL);
    __builtin_unreachable();
}
