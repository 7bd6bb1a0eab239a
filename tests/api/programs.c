/* The scripts in programs/ check their own results. They matter most in the build that collects
 * garbage at every allocation. */
#include <glob.h>

#include "support.h"

static void run_programs(void) {
    glob_t programs;
    ck_assert_int_eq(glob(PROGRAM_FOLDER "/*.lua", 0, NULL, &programs), 0);
    for (size_t index = 0; index < programs.gl_pathc; index++) {
        ck_assert_msg(!luaL_dofile(state, programs.gl_pathv[index]), "%s", show_stack(state));
    }
    globfree(&programs);
}

TEST(programs_run_in_incremental_mode) {
    lua_gc(state, LUA_GCINC, 100, 400, 1);
    run_programs();
}

TEST(programs_run_in_generational_mode) {
    lua_gc(state, LUA_GCGEN, 1, 0);
    run_programs();
}
