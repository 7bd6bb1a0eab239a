#include "execute/unwind.h"

#include "platform/exceptions.h"

typedef struct Attempt {
    lua_State *thread;
    ProtectedWork *work;
    void *context;
} Attempt;

/* Of any state. A handler of exceptions is given no context of ours. */
static _Thread_local Catch *innermost;

bool unwind_is_expected(void) {
    return exceptions_are_expected();
}

static void jump_to_innermost(void) {
    Catch *catch_point = innermost;
    innermost = catch_point->outer_on_os_thread;
    if (catch_point->status == LUA_OK) {
        catch_point->status = LUA_ERRRUN;
    }
    longjmp(catch_point->jump, 1);
}

static void run_attempt(void *argument) {
    const Attempt *attempt = argument;
    attempt->work(attempt->thread, attempt->context);
}

void unwind_catch(Catch *catch_point, ProtectedWork *work, void *context) {
    catch_point->outer_on_os_thread = innermost;
    innermost = catch_point;
    exceptions_catch(run_attempt, &(Attempt){catch_point->thread, work, context},
                     jump_to_innermost);
    innermost = catch_point->outer_on_os_thread;
}

void unwind_throw(void) {
    assert(innermost && innermost->status != LUA_OK);
    exceptions_throw();
}
