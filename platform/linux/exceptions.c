/* This follows the Itanium C++ ABI. */
#include "platform/exceptions.h"

#include <stdatomic.h>
#include <stddef.h>
#include <unwind.h>

#include "platform/plugin.h"

/* A process has one C++ runtime. Each state that needs it stores the same addresses here. */
static struct {
    void *(*_Atomic allocate_exception)(size_t size);
    void (*_Atomic throw_exception)(void *exception, void *type, void (*destroy)(void *));
    void *(*_Atomic begin_catch)(void *exception);
    void (*_Atomic end_catch)(void);
    void *_Atomic pointer_type;
    void (*_Atomic caught)(void);
} runtime;

bool exceptions_are_expected(void) {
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

/* The unwinder asks this about the frame of exceptions_catch: first whether it catches, and again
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
    runtime.caught();
    __builtin_unreachable();
}

/* The directive gives this function's frame its personality, as a 4-byte relative address. Coming
 * last, it also keeps the call from being a tail call. */
__attribute__((noinline)) void exceptions_catch(void (*work)(void *context), void *context,
                                                void (*caught)(void)) {
    atomic_store_explicit(&runtime.caught, caught, memory_order_relaxed);
    work(context);
    __asm__ volatile(".cfi_personality 0x1b, unwind_personality");
}

void exceptions_throw(void) {
    void **exception = runtime.allocate_exception(sizeof *exception);
    *exception = NULL;
    runtime.throw_exception((void *)exception, runtime.pointer_type, NULL);
    __builtin_unreachable();
}
