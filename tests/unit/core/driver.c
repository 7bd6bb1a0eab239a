#include "driver.h"

#include "engine/compat/compat.h"

bool was_awaited = true;
void (*at_each_stop)(State *state);

static const char chunk_name[] = "@/project/main.lua";

static struct {
    const char *program;
    const char *commands;
    Sources *sources;
    State *state;
    BreakpointList breakpoints;
    int last_id;
    Text trace;
    Text placement;
} driver;

static void append_mark(Text *text, int line) {
    const char *start = driver.program;
    for (; line > 1; line--) {
        start = strchr(start, '\n') + 1;
    }
    start += strcspn(start, "@\n");
    text_append(text, start, strcspn(start, "\n"));
}

static int line_of(const char *mark) {
    char wanted[64];
    snprintf(wanted, sizeof wanted, "@%s\n", mark);
    const char *found = strstr(driver.program, wanted);
    ck_assert_msg(found, "no line has the mark %s", mark);
    int line = 1;
    for (const char *cursor = driver.program; cursor < found; cursor++) {
        line += *cursor == '\n';
    }
    return line;
}

static Text *begin_entry(void) {
    text_append_string(&driver.trace, driver.trace.length ? " " : "");
    return &driver.trace;
}

static void serve(void *context, bool waits) {
    (void)context;
    (void)waits;
    state_apply(driver.state, &(StateSettings){.client = 1,
                                               .is_attached = true,
                                               .is_listening = true,
                                               .was_awaited = was_awaited,
                                               .breakpoints = driver.breakpoints});
}

static void stop(void *context, const Stop *reached) {
    (void)context;
    const char *reason = reached->reason == STOP_ERROR  ? filters[reached->filter].name
                         : reached->reason == STOP_STEP ? "step"
                                                        : "breakpoint";
    text_append_string(begin_entry(), reason);
    append_mark(&driver.trace, debuggee_place(state_debuggee(driver.state), reached->top).line);
    if (at_each_stop) {
        at_each_stop(driver.state);
    }
    char command = *driver.commands ? *driver.commands++ : 'c';
    if (command != 'c') {
        StepKind kind = command == 'n' ? STEP_OVER : command == 'i' ? STEP_IN : STEP_OUT;
        step_begin(state_stepper(driver.state), (Step){.kind = kind});
    }
}

static void on_placed(void *context, const Breakpoint *breakpoint, Placement placement) {
    (void)context;
    (void)breakpoint;
    text_free(&driver.placement);
    if (placement.problem) {
        text_append_string(&driver.placement, placement.problem);
    } else {
        append_mark(&driver.placement, placement.location.position.line);
    }
}

static void notify(void *context, Location location, const char *line) {
    (void)context;
    (void)location;
    text_format(begin_entry(), "log:%s", line);
}

static void ignore(void *context) {
    (void)context;
}

static bool yes(void *context) {
    return context != NULL;
}

static bool no(void *context) {
    return context == NULL;
}

static StopReason no_stop(void *context) {
    (void)context;
    return STOP_NONE;
}

static const Frontend frontend = {
    .serve = serve,
    .stop = stop,
    .hold = ignore,
    .release = yes,
    .wanted_stop = no_stop,
    .is_cancelled = no,
    .start_timer = no,
    .placed = on_placed,
    .code_changed = ignore,
    .notify = notify,
    .admits_error = yes,
    .wants_output = no,
    .closing = ignore,
};

void test_set_up(void) {
    driver.sources = sources_create();
}

void test_tear_down(void) {
    breakpoints_release_all(&driver.breakpoints);
    sources_destroy(driver.sources);
    text_free(&driver.trace);
    text_free(&driver.placement);
}

void set_program(const char *text) {
    driver.program = text;
}

void set_breakpoint(BreakpointSetting setting) {
    if (setting.kind == BREAKPOINT_SOURCE) {
        const char *error = NULL;
        setting.document =
            sources_open(driver.sources, (SourceName){.path = chunk_name + 1}, &error);
        setting.position.line = line_of(setting.name);
    }
    Breakpoint *breakpoint = breakpoint_create(++driver.last_id, 1, setting);
    ck_assert(ARRAY_PUSH(&driver.breakpoints, breakpoint));
    text_append_string(&driver.placement, breakpoint->refusal ? breakpoint->refusal : "");
}

void set_filter(const char *name, const char *condition) {
    set_breakpoint((BreakpointSetting){BREAKPOINT_ERROR, .name = name, .condition = condition});
}

const char *run(const char *commands) {
    lua_State *thread = luaL_newstate();
    luaL_openlibs(thread);
    driver.commands = commands;
    driver.state = state_open(thread, driver.sources, &frontend, &driver);
    state_join(driver.state, thread, 1);
    ck_assert_int_eq(luaL_loadbuffer(thread, driver.program, strlen(driver.program), chunk_name),
                     LUA_OK);
    if (lua_pcall(thread, 0, 0, 0) != LUA_OK) {
        text_append_string(begin_entry(), "failed");
    }
    lua_close(thread);
    return text_string(&driver.trace);
}

const char *last_placement(void) {
    return text_string(&driver.placement);
}
