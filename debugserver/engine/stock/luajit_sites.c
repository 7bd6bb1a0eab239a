#include "engine/stock/luajit_sites.h"

#include "engine/stock/functions.h"
#include "engine/stock/layout/luajit_layout.h"

enum {
    FIRST_POSITION = 1,
};

typedef struct SitePlace {
    uint32_t word;
    int line;
    size_t successors[2]; /* 0 for none. */
    size_t next_waiting;
    bool is_reached;
    unsigned roles;
} SitePlace;

/* Positions run from 1 to `count`. */
typedef struct Flow {
    SitePlace *places;
    size_t count;
} Flow;

static OpcodeKind kind_at(Flow flow, size_t position) {
    return layout_kind(flow.places[position].word);
}

static size_t within(Flow flow, size_t position) {
    return position <= flow.count ? position : 0;
}

static size_t jump_target(Flow flow, size_t position) {
    ptrdiff_t distance = layout_jump_distance(flow.places[position].word);
    return position ? within(flow, position + (size_t)distance) : 0;
}

static void find_successors(Flow flow, size_t position) {
    size_t *successors = flow.places[position].successors;
    size_t next = within(flow, position + 1);
    switch (kind_at(flow, position)) {
    case OP_TEST:
    case OP_PAIRS_STEP:
        successors[0] = within(flow, position + 2);
        successors[1] = jump_target(flow, next);
        break;
    case OP_JUMP:
    case OP_CLOSE_AND_JUMP:
    case OP_PAIRS_START:
        successors[0] = jump_target(flow, position);
        break;
    case OP_FOR_START:
    case OP_FOR_LOOP:
    case OP_ITERATOR_LOOP:
        successors[0] = next;
        successors[1] = jump_target(flow, position);
        break;
    case OP_RETURN:
    case OP_OPEN_RETURN:
        break;
    default:
        successors[0] = next;
    }
}

/* What is never dispatched, such as the jump of a test, is left with no successors. */
static void follow_flow(Flow flow) {
    flow.places[FIRST_POSITION].is_reached = true;
    for (size_t waiting = FIRST_POSITION; waiting != 0;) {
        const SitePlace *place = &flow.places[waiting];
        find_successors(flow, waiting);
        waiting = place->next_waiting;
        for (size_t index = 0; index < COUNT_OF(place->successors); index++) {
            SitePlace *successor = &flow.places[place->successors[index]];
            if (place->successors[index] && !successor->is_reached) {
                successor->is_reached = true;
                successor->next_waiting = waiting;
                waiting = place->successors[index];
            }
        }
    }
}

static bool is_armed(const SiteRequest *request, int line) {
    return request->code && line > 0 && functions_is_line_armed(request->code, line);
}

static bool starts_line(Flow flow, const SiteRequest *request, size_t origin, size_t target) {
    int line = flow.places[target].line;
    return target <= origin || flow.places[origin].line != line ||
           (kind_at(flow, origin) == OP_FOR_START && target == origin + 1 && request->code &&
            functions_is_first_iteration_armed(request->code, line));
}

typedef void (*EdgeVisitor)(Flow flow, const SiteRequest *request, size_t origin, size_t target);

static void visit_edges(Flow flow, const SiteRequest *request, EdgeVisitor visit) {
    for (size_t origin = FIRST_POSITION; origin <= flow.count; origin++) {
        const SitePlace *place = &flow.places[origin];
        for (size_t index = 0; index < COUNT_OF(place->successors); index++) {
            if (place->successors[index]) {
                visit(flow, request, origin, place->successors[index]);
            }
        }
    }
}

static void choose_line(Flow flow, const SiteRequest *request, size_t origin, size_t target) {
    if (starts_line(flow, request, origin, target) && is_armed(request, flow.places[target].line)) {
        flow.places[target].roles |= ROLE_LINE;
    }
}

static void choose_origin(Flow flow, const SiteRequest *request, size_t origin, size_t target) {
    unsigned roles = flow.places[target].roles;
    if ((roles & ROLE_ENTRY) ||
        ((roles & ROLE_LINE) && !starts_line(flow, request, origin, target))) {
        flow.places[origin].roles |= ROLE_ORIGIN;
    }
}

/* An error can end a frame at an origin, so each call starts with a bypass too. */
static void choose_bypass(Flow flow, const SiteRequest *request, size_t origin, size_t target) {
    (void)request;
    if (flow.places[origin].roles & ROLE_ORIGIN) {
        flow.places[target].roles |= ROLE_BYPASS;
        flow.places[FIRST_POSITION].roles |= ROLE_BYPASS;
    }
}

/* LuaJIT keeps rewriting the table's entry for this step, and it has no other form that a dump
 * would hide. So the hooks take over at the start of the loop. */
static void choose_hooks(Flow flow, const SiteRequest *request, size_t origin, size_t target) {
    (void)request;
    if (kind_at(flow, origin) == OP_PAIRS_START &&
        (flow.places[target].roles & ROLES_INTERPRETED)) {
        flow.places[origin].roles |= ROLE_NEEDS_HOOKS;
    }
}

/* LuaJIT reads these opcodes to find the top of the stack. */
static bool is_open(Flow flow, size_t position) {
    if (kind_at(flow, position) == OP_CLOSE_AND_JUMP) {
        position = jump_target(flow, position);
    }
    return position && kind_at(flow, position) >= OP_OPEN_RETURN;
}

/* The compiler takes a loop's limit for a constant unless it sees a jump around that. */
static bool skips_number(Flow flow, size_t position) {
    size_t target = jump_target(flow, position);
    return kind_at(flow, position) == OP_JUMP && target > position &&
           kind_at(flow, target - 1) == OP_NUMBER;
}

/* Where there can be no barrier, the trap itself ends the recording. */
static void choose_barrier(Flow flow, size_t position) {
    while (position > FIRST_POSITION && is_open(flow, position)) {
        position--;
    }
    SitePlace *place = &flow.places[position];
    if (!is_open(flow, position) && !skips_number(flow, position) && !layout_is_loop(place->word) &&
        kind_at(flow, position) != OP_PAIRS_STEP) {
        place->roles |= ROLE_BARRIER;
    }
}

static void choose_roles(Flow flow, const SiteRequest *request) {
    SitePlace *first = &flow.places[FIRST_POSITION];
    first->roles = (is_armed(request, first->line) ? ROLE_LINE : 0) |
                   (request->code && functions_is_entry_armed(request->code) ? ROLE_ENTRY : 0) |
                   (request->wants_first_call ? ROLE_FIRST_CALL : 0);
    visit_edges(flow, request, choose_line);
    visit_edges(flow, request, choose_origin);
    visit_edges(flow, request, choose_bypass);
    visit_edges(flow, request, choose_hooks);
    for (size_t position = FIRST_POSITION; position <= flow.count; position++) {
        SitePlace *place = &flow.places[position];
        if (kind_at(flow, position) == OP_PAIRS_STEP) {
            place->roles = 0;
        } else if (layout_is_loop(place->word)) {
            place->roles = place->roles & ~ROLE_BYPASS ? place->roles | ROLE_LOOP : 0;
        } else if (place->roles & ROLES_INTERPRETED) {
            choose_barrier(flow, position);
        }
    }
}

static LuajitSite describe(Flow flow, size_t position, const SiteRequest *request) {
    uint32_t *bytecode = request->bytecode;
    const SitePlace *place = &flow.places[position];
    LuajitSite site = {bytecode + position,
                       .code = request->code,
                       .serial = code_issue_sites(1),
                       .line = place->line,
                       .roles = (unsigned char)place->roles,
                       .opcode = (unsigned char)layout_opcode(place->word)};
    for (size_t index = 0; index < COUNT_OF(site.successors); index++) {
        site.successors[index] =
            place->successors[index] ? bytecode + place->successors[index] : NULL;
    }
    if (place->roles & ROLE_NEEDS_HOOKS) {
        site.first_loop_line = flow.places[place->successors[0]].line;
        for (; position <= place->successors[0]; position++) {
            int line = flow.places[position].line;
            site.last_loop_line = line > site.last_loop_line ? line : site.last_loop_line;
        }
    }
    return site;
}

bool sites_choose(Sites *sites, const SiteRequest *request, const Outline *outline) {
    Flow flow = {calloc(outline->instruction_count + 2, sizeof(SitePlace)),
                 outline->instruction_count};
    if (!flow.places) {
        return false;
    }
    for (size_t index = 0; index < flow.count; index++) {
        SitePlace *place = &flow.places[index + FIRST_POSITION];
        memcpy(&place->word, outline->instructions + index * sizeof place->word,
               sizeof place->word);
        place->line = index < outline->line_count ? outline->lines[index] : -1;
    }
    follow_flow(flow);
    choose_roles(flow, request);
    bool succeeded = true;
    for (size_t position = FIRST_POSITION; succeeded && position <= flow.count; position++) {
        succeeded =
            !flow.places[position].roles || ARRAY_PUSH(sites, describe(flow, position, request));
    }
    free(flow.places);
    return succeeded;
}
