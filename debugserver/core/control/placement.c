#include "core/control/placement.h"

#include "core/common/rebuilt.h"
#include "core/control/instructions.h"
#include "core/control/trap.h"
#include "core/stack/function_name.h"

/* ---- Lines and columns ---- */

static bool is_inside(const Code *inner, const Code *outer) {
    return outer->first_line <= inner->first_line && inner->last_line <= outer->last_line;
}

/* The innermost function that spans the line. NULL at the top level of a file whose main chunk has
 * run and been collected. */
static const Code *find_scope(const Unit *unit, int line) {
    const Code *scope = NULL;
    for (size_t index = 0; index < unit->codes.count; index++) {
        const Code *code = unit->codes.items[index];
        if (code_spans(code, line) && (!scope || is_inside(code, scope))) {
            scope = code;
        }
    }
    return scope;
}

/* The first line from `line` on with code in `scope`, or anywhere when that is NULL. */
static int find_line(const Unit *unit, const Code *scope, int line) {
    int found = 0;
    for (size_t index = 0; index < unit->codes.count; index++) {
        Code *code = unit->codes.items[index];
        if (code->last_line < line || (scope ? !is_inside(code, scope) : code->first_line > line)) {
            continue;
        }
        int next = code_next_line(code, line);
        if (next != 0 && (found == 0 || next < found)) {
            found = next;
        }
    }
    return found;
}

/* The column of the statement that starts at or after `wanted`, or else of the last before it. */
static int find_column(const Unit *unit, SourcePosition wanted) {
    int before = 0;
    int after = 0;
    for (size_t index = 0; index < unit->codes.count; index++) {
        const Code *code = unit->codes.items[index];
        int count = code_spans(code, wanted.line) ? engine_instruction_count(code) : 0;
        for (int position = 0; position < count; position++) {
            Instruction instruction = engine_instruction(code, position);
            if (instruction.line != wanted.line || !instruction.starts_statement) {
                continue;
            }
            if (instruction.column < wanted.column) {
                before = instruction.column > before ? instruction.column : before;
            } else if (after == 0 || instruction.column < after) {
                after = instruction.column;
            }
        }
    }
    return after ? after : before;
}

static bool trap_position(Bindings *bindings, Binding *binding, Code *code, SourcePosition at) {
    if (at.column == 0) {
        return code_next_line(code, at.line) == at.line &&
               trap_add(bindings, code, binding, TRAP_LINE, at.line);
    }
    for (int position = 0; position < engine_instruction_count(code); position++) {
        Instruction instruction = engine_instruction(code, position);
        if (instruction.starts_statement && instruction.line == at.line &&
            instruction.column == at.column) {
            return trap_add(bindings, code, binding, TRAP_POSITION, position);
        }
    }
    return false;
}

/* The innermost function of several lines whose `end` is on the line, or NULL. */
static Code *find_ending(const Unit *unit, int line) {
    Code *ending = NULL;
    for (size_t index = 0; index < unit->codes.count; index++) {
        Code *code = unit->codes.items[index];
        if (code->last_line == line && code->first_line > 0 && code->first_line < line &&
            (!ending || is_inside(code, ending))) {
            ending = code;
        }
    }
    return ending;
}

/* A function that never reaches its `end` stops at the `return` statements that come just before.
 */
static bool place_at_exits(Bindings *bindings, Binding *binding, Code *code, SourcePosition *at) {
    const StatementMap *map = sources_statements(bindings->debuggee->sources, code->unit->chunk);
    if (execution_find_statement(bindings->debuggee->sources, code, at->line).is_inferred) {
        trap_position(bindings, binding, code, *at);
        return trap_add(bindings, code, binding, TRAP_EXITS, 0);
    }
    if (statement_map_next_exit(map, code_lines(code), at->line - 1) != 0) {
        return false; /* One of them shares the line, and is what the user means. */
    }
    bool is_placed = false;
    for (int line = 0; (line = statement_map_next_exit(map, code_lines(code), line)) != 0;) {
        SourcePosition exit = {code_next_line(code, line), 0};
        if (exit.line != 0 && trap_position(bindings, binding, code, exit)) {
            *at = exit;
            is_placed = true;
        }
    }
    return is_placed;
}

/* Where a header only starts on the line of `for`, the code there just repeats the loop. Some Luas
 * run that before the first iteration and others do not, so it counts as none. */
static bool only_repeats(Sources *sources, const Unit *unit, int line) {
    for (size_t index = 0; index < unit->codes.count; index++) {
        Code *code = unit->codes.items[index];
        if (code_spans(code, line) && code_next_line(code, line) == line) {
            CompiledStatement statement = execution_find_statement(sources, code, line);
            if (!statement.text.starts_for || statement.text.lines.first != line ||
                code->runs.items[statement.first_run] == line) {
                return false;
            }
            for (int run = statement.first_run; run < statement.last_run - 1; run++) {
                if (code->runs.items[run] == line) {
                    return false;
                }
            }
        }
    }
    return true;
}

/* Why no place would stop just when the line's statement runs, or NULL. Below its block, a
 * breakpoint would fire though the block has not run. */
static const char *find_refusal(Sources *sources, const Unit *unit, int line) {
    const Code *scope = find_scope(unit, line);
    if (!scope) {
        return NULL;
    }
    const StatementMap *map = sources_statements(sources, unit->chunk);
    if (statement_map_is_chained_jump(map, code_lines(scope), line)) {
        return "Lua merges this jump with the one that leads to it, so a breakpoint here would be "
               "missed. Set it on the test before it, with a condition.";
    }
    int next = find_line(unit, scope, line);
    int end = next == line ? 0 : statement_map_block_end(map, code_lines(scope), line);
    if (end > 0 && (next == 0 || next > end)) {
        return "Lua has given this statement no code of its own, and its block has none after it. "
               "For a 'break' or 'goto', set the breakpoint on the 'if', with its test as the "
               "condition.";
    }
    return NULL;
}

/* Moves `at` to where there is code. A line without any moves down within its own function. The
 * line of a function's `end` belongs to that function, though the code that defines it is there
 * too. */
static bool place_at(Bindings *bindings, Binding *binding, const Unit *unit, SourcePosition *at) {
    if (find_refusal(bindings->debuggee->sources, unit, at->line)) {
        return false;
    }
    const Code *scope = NULL;
    if (find_line(unit, NULL, at->line) != at->line) {
        scope = find_scope(unit, at->line);
        int line = scope ? find_line(unit, scope, at->line) : 0;
        *at = (SourcePosition){
            scope && scope->first_line > 0 && line == 0 ? scope->last_line : line, 0};
    }
    if (at->line > 0 && at->column == 0 && find_line(unit, NULL, at->line) == at->line &&
        only_repeats(bindings->debuggee->sources, unit, at->line)) {
        at->line = find_line(unit, scope, at->line + 1);
    }
    if (at->column > 0) {
        at->column = find_column(unit, *at);
    }
    Code *ending = at->column == 0 ? find_ending(unit, at->line) : NULL;
    if (ending && (!scope || ending == scope)) {
        return place_at_exits(bindings, binding, ending, at) ||
               trap_position(bindings, binding, ending, *at);
    }
    bool is_placed = false;
    for (size_t index = 0; at->line > 0 && index < unit->codes.count; index++) {
        Code *code = unit->codes.items[index];
        if (code_spans(code, at->line) && (!scope || is_inside(code, scope)) && code != ending) {
            is_placed |= trap_position(bindings, binding, code, *at);
        }
    }
    return is_placed;
}

/* A transpiler spreads one statement over several lines, or several statements, with others
 * between. A later one is run again without the earlier only if it is in another loop or function.
 */
static bool is_same_execution(Sources *sources, const Unit *unit, int earlier, int later) {
    const Code *scope = find_scope(unit, earlier);
    if (!scope || !code_spans(scope, later)) {
        return false;
    }
    const StatementMap *map = sources_statements(sources, unit->chunk);
    StatementLines one;
    StatementLines other;
    return statement_map_find(map, code_lines(scope), earlier, &one) &&
           statement_map_find(map, code_lines(scope), later, &other) &&
           (line_range_has(one.lines, later) ||
            (find_scope(unit, later) == scope && one.loop_line == other.loop_line));
}

static const char *explain_no_place(Sources *sources, const Unit *unit, int line) {
    if (!unit->has_lines) {
        return "Its debug information is missing: the code was loaded stripped.";
    }
    const char *refusal = find_refusal(sources, unit, line);
    if (refusal) {
        return refusal;
    }
    return find_scope(unit, line) ? "There is no code at or after this line."
                                  : "The code at this line has already run, and is gone. The "
                                    "breakpoint will be set if the file is loaded again.";
}

/* For frames that were running at a reload. The new code says where the breakpoint is. */
static void place_in_old_code(Bindings *bindings, Binding *binding, const Unit *unit, int line) {
    for (size_t index = 0; line > 0 && index < unit->codes.count; index++) {
        trap_position(bindings, binding, unit->codes.items[index], (SourcePosition){line, 0});
    }
}

static void place_source(Bindings *bindings, Binding *binding, const Unit *unit) {
    Breakpoint *breakpoint = binding->breakpoint;
    SourcePosition wanted = breakpoint->setting.position;
    Sources *sources = bindings->debuggee->sources;
    if (!sources_covers(sources, unit->chunk, wanted.line)) {
        return;
    }
    SourcePosition generated[SOURCES_MAX_GENERATED];
    size_t count =
        sources_generated(sources, unit->chunk, breakpoint->setting.document, wanted, generated);
    if (unit->is_replaced) {
        place_in_old_code(bindings, binding, unit, count > 0 ? generated->line : 0);
        return;
    }
    bool is_placed = false;
    int previous = 0;
    for (size_t index = 0; index < count; index++) {
        SourcePosition at = {generated[index].line, wanted.column ? generated[index].column : 0};
        bool is_usable =
            index == 0 || (find_line(unit, NULL, at.line) == at.line &&
                           !(is_placed && is_same_execution(sources, unit, previous, at.line)));
        if (!is_usable || !place_at(bindings, binding, unit, &at)) {
            continue;
        }
        previous = at.line;
        if (!is_placed) {
            is_placed = true;
            binding_report(bindings, binding, (Placement){.location = {unit->chunk, at}});
        }
    }
    if (!is_placed && !sources_is_superseded(sources, unit->chunk)) {
        const char *problem = explain_no_place(sources, unit, count ? generated->line : 0);
        binding_report(bindings, binding, (Placement){.problem = problem});
    }
}

/* ---- Functions and instructions ---- */

static void place_entry(Bindings *bindings, Binding *binding, Code *code) {
    int line = code ? code_next_line(code, 1) : 0;
    if (line > 0 && trap_add(bindings, code, binding, TRAP_ENTRY, 0)) {
        binding_report(bindings, binding, (Placement){.location = {code->unit->chunk, {line, 0}}});
    }
}

static void place_by_declared_name(Bindings *bindings, Binding *binding, const Unit *unit) {
    for (size_t index = 0; index < unit->codes.count; index++) {
        if (function_name_matches(bindings->debuggee->sources, unit->codes.items[index],
                                  binding->breakpoint->setting.name)) {
            place_entry(bindings, binding, unit->codes.items[index]);
        }
    }
}

static void place_instruction(Bindings *bindings, Binding *binding) {
    CodePlace place = instruction_find(bindings->debuggee, binding->breakpoint->setting.address);
    if (place.code && place.position >= 0 &&
        place.position < engine_instruction_count(place.code) &&
        trap_add(bindings, place.code, binding, TRAP_POSITION, place.position)) {
        binding_report(bindings, binding, (Placement){0});
    }
}

static bool is_refused_by_snapshot(Bindings *bindings, Binding *binding) {
    BreakpointKind kind = binding->breakpoint->setting.kind;
    if (kind == BREAKPOINT_DATA || kind == BREAKPOINT_ERROR ||
        !rebuilt_of(bindings->debuggee->spare_thread)) {
        return false;
    }
    binding_report(bindings, binding,
                   (Placement){.problem = "A snapshot has no code to stop in. Watch a value."});
    return true;
}

void placement_in_unit(Bindings *bindings, Binding *binding, Unit *unit) {
    if (is_refused_by_snapshot(bindings, binding)) {
        return;
    }
    if (binding->breakpoint->setting.kind == BREAKPOINT_SOURCE) {
        place_source(bindings, binding, unit);
    } else {
        place_by_declared_name(bindings, binding, unit);
    }
}

void placement_in_state(Bindings *bindings, Binding *binding) {
    const BreakpointSetting *setting = &binding->breakpoint->setting;
    if (is_refused_by_snapshot(bindings, binding)) {
        return;
    }
    if (setting->kind == BREAKPOINT_INSTRUCTION) {
        place_instruction(bindings, binding);
    } else if (setting->kind == BREAKPOINT_FUNCTION) {
        place_entry(bindings, binding, function_name_look_up(bindings->debuggee, setting->name));
        const CodeIndex *units = engine_units(bindings->debuggee->engine);
        for (size_t index = 0; index < units->count; index++) {
            place_by_declared_name(bindings, binding, units->items[index]);
        }
    }
}
