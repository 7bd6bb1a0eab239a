/* The statements of the top level that are no definitions. None runs again, so each difference in
 * them is named. */
#include "core/reload/plan.h"

enum {
    QUOTE_LIMIT = 48,
};

static void leave_out(Plan *plan, const Version *version, const Statement *statement,
                      const char *reason) {
    text_truncate(&plan->scratch, 0);
    top_level_quote(&version->top, statement->node, QUOTE_LIMIT, &plan->scratch);
    lua_pushstring(plan->thread, text_string(&plan->scratch));
    plan_leave_out(plan, syntax_first_token(&version->syntax, statement->node)->line, "%s", reason);
}

static bool has_run(const Plan *plan, int old) {
    uint64_t mark;
    return !memory_get_word(plan, MEMORY_NEVER_RAN, (uint64_t)old, &mark);
}

/* Pairs equal statements, the first with the first. */
static void match_statements(Plan *plan) {
    Statement *old = plan->old.top.statements.items;
    WordMap *unmatched = &plan->unmatched_statements;
    for (int index = (int)plan->old.top.statements.count; index-- > 0;) {
        if (has_run(plan, index)) {
            old[index].next_equal = word_map_get(unmatched, old[index].text);
            plan_check_memory(plan, word_map_set(unmatched, old[index].text, &old[index]));
        }
    }
    for (int index = 0; index < (int)plan->new.top.statements.count; index++) {
        Statement *new = &plan->new.top.statements.items[index];
        Statement *first = word_map_get(unmatched, new->text);
        if (first && first->match == NONE) {
            first->match = index;
            new->match = (int)(first - old);
            plan_check_memory(plan, !first->next_equal ||
                                        word_map_set(unmatched, new->text, first->next_equal));
        }
    }
}

/* A statement that an earlier reload saw go has still run, and so needs nothing if it comes back.
 */
static bool change_removed_count(Plan *plan, uint64_t text, int change) {
    lua_State *thread = plan->thread;
    lua_rawgeti(thread, NEW_MEMORY_SLOT, MEMORY_REMOVED);
    lua_pushlstring(thread, (const char *)&text, sizeof text);
    lua_pushvalue(thread, -1);
    lua_rawget(thread, -3);
    lua_Integer count = lua_tointeger(thread, -1) + change;
    lua_pop(thread, 1);
    lua_pushinteger(thread, count > 0 ? count : 0);
    lua_rawset(thread, -3);
    lua_pop(thread, 1);
    return count >= 0;
}

/* One in a block that is itself new or removed needs no mention of its own. */
static bool is_in_matched_block(const Version *version, const Statement *statement) {
    const Statement *outer =
        statement->outer == NONE ? NULL : &version->top.statements.items[statement->outer];
    return !outer || outer->match != NONE || outer->has_come_back;
}

/* Whether the running top level has yet to evaluate an old statement, or will do so again. */
static bool will_run(const Plan *plan, const Statement *statement) {
    if (plan->top_levels.count == 0) {
        return false;
    }
    const Syntax *syntax = &plan->old.syntax;
    RunningFrame frame = plan->top_levels.items[0];
    Extent extent = syntax_extent(syntax, statement->node);
    bool is_inside = extent.line <= frame.line && frame.line <= extent.end_line;
    if (is_inside && token_is(syntax_first_token(syntax, statement->node), "for")) {
        return false;
    }
    for (int node = statement->node; node != NONE; node = syntax_node(syntax, node)->parent) {
        if (syntax_is(syntax, node, NODE_LOOP) &&
            plan_is_ahead(plan, syntax_extent(syntax, node).end_line)) {
            return true;
        }
    }
    return frame.line < extent.line || (frame.line == extent.line && frame.level == 0);
}

/* A call that is still running, as that of a program's main function, sees the new values itself.
 */
static bool is_stale(const Plan *plan, const Statement *old, const Statement *new) {
    Extent extent = syntax_extent(&plan->old.syntax, old->node);
    bool is_running = plan_is_ahead(plan, extent.end_line) && !plan_is_ahead(plan, extent.line - 1);
    return (is_running ? old->signature - old->reach != new->signature - new->reach
                       : old->signature != new->signature) &&
           !will_run(plan, old);
}

static void compare_new(Plan *plan, int index, int *latest_match) {
    Statement *new = &plan->new.top.statements.items[index];
    if (new->match == NONE) {
        new->has_come_back = change_removed_count(plan, new->text, -1);
        if (new->has_come_back) {
            return;
        }
        memory_set_word(plan, MEMORY_NEVER_RAN, (uint64_t)index, 1);
        needs_miss_statement(plan, new);
        if (is_in_matched_block(&plan->new, new)) {
            leave_out(plan, &plan->new, new,
                      "it is new or edited, and the top level does not run again");
        }
        return;
    }
    const Statement *old = &plan->old.top.statements.items[new->match];
    if (new->match < *latest_match) {
        leave_out(plan, &plan->new, new,
                  "it has run in another order, and the top level does not run again");
    } else if (is_stale(plan, old, new)) {
        gaps_add_statement(plan, new, false);
        leave_out(plan, &plan->new, new,
                  "it uses something that has changed, and the top level does not run again");
    }
    *latest_match = new->match;
}

void statements_compare(Plan *plan) {
    if (!plan->knows_old_text) {
        lua_pushliteral(plan->thread, "the top level");
        plan_leave_out(
            plan, 1,
            "the text that was loaded is not known, so its statements could not be compared");
        return;
    }
    match_statements(plan);
    for (int index = 0, latest_match = NONE; index < (int)plan->new.top.statements.count; index++) {
        compare_new(plan, index, &latest_match);
    }
    for (int index = 0; index < (int)plan->old.top.statements.count; index++) {
        const Statement *old = &plan->old.top.statements.items[index];
        if (old->match == NONE && has_run(plan, index)) {
            change_removed_count(plan, old->text, 1);
            if (is_in_matched_block(&plan->old, old)) {
                leave_out(
                    plan, &plan->old, old,
                    "it is no longer in the file, but what the old top level does is not undone");
            }
        }
    }
}
