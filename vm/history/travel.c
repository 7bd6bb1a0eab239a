/* Moves a state through its history, by swapping entries with the places that they describe. */
#include "history/travel.h"

#include <stdlib.h>
#include <string.h>

#include "execute/stack.h"
#include "history/record.h"
#include "history/watch.h"
#include "moonstep_rewind.h"

/* One call of probe_travel. */
typedef struct TravelContext {
    Global *global;
    Journal *journal;
    ProbeTravel *travel;
} TravelContext;

ALWAYS_INLINE void swap_value(Entry *entry, Value *slot) {
    Entry other = {entry_head(entry_kind(entry), slot->tag, entry_place(entry)), slot->as};
    slot->tag = entry_tag(entry);
    slot->as = entry->content;
    *entry = other;
}

ALWAYS_INLINE void swap_operation(Entry *entry, CallFrame *frame) {
    Operation *pc = frame->pc;
    frame->pc = entry->content.pointer;
    entry->content.pointer = pc;
}

static void swap_bytes(Entry *entry) {
    Payload other = {0};
    memcpy(&other, entry_address(entry), entry_tag(entry));
    memcpy(entry_address(entry), &entry->content, entry_tag(entry));
    entry->content = other;
}

/* Gives the depth that the thread had. */
ALWAYS_INLINE uint64_t exchange_depth(lua_State *thread, uint64_t depth) {
    assert(thread->frames + depth <= thread->last_frame);
    uint64_t old = (uint64_t)thread_depth(thread);
    thread->frame = thread->frames + depth;
    if ((int)depth > thread->rewind.deepest) {
        thread->rewind.deepest = (int)depth;
    }
    return old;
}

ALWAYS_INLINE Value *claim_slot(lua_State *thread, int number) {
    assert(number >= 0 && thread->stack + number < thread->stack_limit + STACK_RESERVE);
    if (number >= thread->rewind.highest) {
        thread->rewind.highest = number + 1;
    }
    return thread->stack + number;
}

/* A debugger pushes values at the top, so in the past the top stays above every slot that the
 * present or the history uses. A coroutine with no frames tells by its height whether it is dead or
 * yet to start, so the host's frame moves up there too. */
ALWAYS_INLINE void raise_top(lua_State *thread, bool is_yet_to_start) {
    thread->top = thread->stack + thread->rewind.highest;
    if (UNLIKELY(thread->frame == thread->frames)) {
        thread->frame->base = thread->top;
        if (is_yet_to_start) {
            stack_push(thread, thread->stack + 1);
        }
    }
}

/* The entry is about the frame that is on top when it has been undone. */
ALWAYS_INLINE void swap_moment(Entry *entry, lua_State *thread, bool forward) {
    CallFrame *later = thread->frame;
    uint64_t depth = exchange_depth(thread, entry_place(entry));
    entry->head = entry_head(entry_kind(entry), entry_tag(entry), depth);
    if (entry_kind(entry) == ENTRY_MOMENT) {
        swap_operation(entry, forward ? later : thread->frame);
    }
}

/* When travel passes the end of the frame that a step is in, the step goes on in its caller. */
static void swap_frame(const TravelContext *context, Entry *entry, lua_State *thread) {
    const uint64_t mask = (1 << FRAME_PLACE_BITS) - 1;
    CallFrame *earlier = thread->frame;
    uint64_t place = entry_place(entry);
    uint64_t depth = exchange_depth(thread, place >> FRAME_PLACE_BITS);
    CallFrame *frame = context->travel->forward ? earlier : thread->frame;
    uint64_t base = ((uintptr_t)frame->base - (uintptr_t)thread->stack) / sizeof(Value) & mask;
    uint8_t flags = frame->kind.flags;
    frame->base = thread->stack + (place & mask);
    frame->kind.flags = entry_tag(entry);
    entry->head = entry_head(ENTRY_FRAME, flags, depth << FRAME_PLACE_BITS | base);
    swap_operation(entry, frame - 1);

    ProbeTravel *travel = context->travel;
    int ended = (int)(frame - thread->frames);
    if (thread == travel->coroutine && ended <= travel->depth) {
        travel->depth = ended - 1;
    }
    if (UNLIKELY(context->global->watches)) {
        watch_pass_frame_end(thread, ended);
    }
}

/* A line event can come between the end of a local's scope and its closing, as after a `break`. The
 * slot has been reused since, so it exchanges values with the upvalue. Reopening overwrites the
 * collector's link, so that link is kept in the entry meanwhile. */
static void swap_closing(Entry *entry, lua_State *thread, bool forward) {
    Upvalue *upvalue = entry_address(entry);
    assert(upvalue->header.tag == TAG_UPVALUE && upvalue_is_open(upvalue) == forward);
    assert(!forward || thread->open_upvalues == upvalue);
    if (forward) {
        int64_t number = upvalue->location - thread->stack;
        value_swap(upvalue->location, &upvalue->closed);
        thread->open_upvalues = upvalue->next_open;
        upvalue->gray_link = entry->content.object;
        upvalue->location = &upvalue->closed;
        entry->content.integer = number;
    } else {
        upvalue->location = claim_slot(thread, (int)entry->content.integer);
        value_swap(upvalue->location, &upvalue->closed);
        entry->content.object = upvalue->gray_link;
        upvalue->next_open = thread->open_upvalues;
        thread->open_upvalues = upvalue;
        watch_on_reopen(thread, upvalue);
    }
}

ALWAYS_INLINE void swap_in_thread(const TravelContext *context, Entry *entry, bool forward) {
    lua_State *thread = context->journal->focus;
    ThreadRewind *rewind = &thread->rewind;
    assert(thread->header.tag == TAG_THREAD && (!forward || rewind->undone > 0));
    if (!forward && rewind->undone++ == 0) {
        rewind->present_top = rewind->highest = (int)(thread->top - thread->stack);
        rewind->deepest = thread_depth(thread);
    }
    thread->frames->base = thread->stack + 1;
    if (entry_kind(entry) == ENTRY_SLOT) {
        swap_value(entry, claim_slot(thread, (int)entry_place(entry)));
    } else if (entry_kind(entry) <= ENTRY_DEPTH) {
        swap_moment(entry, thread, forward);
    } else if (entry_kind(entry) == ENTRY_FRAME) {
        swap_frame(context, entry, thread);
    } else if (entry_kind(entry) == ENTRY_CLOSE) {
        swap_closing(entry, thread, forward);
    } else {
        int64_t count = thread->frame->vararg_count;
        thread->frame->vararg_count = (int32_t)entry->content.integer;
        entry->content.integer = count;
    }
    if (forward && --rewind->undone == 0) {
        thread->top = thread->stack + rewind->present_top;
        rewind->deepest = 0;
    } else {
        raise_top(thread, !forward && entry_kind(entry) == ENTRY_DEPTH && entry_tag(entry));
    }
}

ALWAYS_INLINE void swap_entry(const TravelContext *context, Entry *entry, bool forward) {
    switch (entry_kind(entry)) {
    case ENTRY_FOCUS: {
        lua_State *focus = context->journal->focus;
        context->journal->focus = entry_address(entry);
        entry->head = entry_head(ENTRY_FOCUS, 0, (uintptr_t)focus);
        break;
    }
    case ENTRY_VALUE:
        swap_value(entry, entry_address(entry));
        break;
    case ENTRY_UPVALUE:
        swap_value(entry, ((Upvalue *)entry_address(entry))->location);
        break;
    case ENTRY_BYTES:
        swap_bytes(entry);
        break;
    case ENTRY_BLOCK:
        break;
    default:
        swap_in_thread(context, entry, forward);
    }
}

/* The entry to redo next, or NULL in the present. */
ALWAYS_INLINE Entry *next_entry(Journal *journal) {
    while (UNLIKELY(journal->position == journal->chunk->end)) {
        if (!journal->chunk->newer) {
            return NULL;
        }
        journal->chunk = journal->chunk->newer;
        journal->position = journal->chunk->entries;
    }
    return journal->position;
}

/* Each goes to the neighbouring moment, and says whether there was one. */
static bool step_forward(const TravelContext *context) {
    Journal *journal = context->journal;
    for (Entry *entry = next_entry(journal); entry;) {
        swap_entry(context, journal->position++, true);
        entry = next_entry(journal);
        if (entry && entry_is_moment(entry)) {
            return true;
        }
    }
    return false;
}

/* What is older than the first moment is only part of a change, and is never undone. */
static bool step_back(const TravelContext *context) {
    Journal *journal = context->journal;
    while (journal->position != journal->first_moment) {
        if (UNLIKELY(journal->position == journal->chunk->entries)) {
            journal->chunk = journal->chunk->older;
            journal->position = journal->chunk->end;
            continue;
        }
        swap_entry(context, --journal->position, false);
        if (entry_is_moment(journal->position)) {
            return true;
        }
    }
    return false;
}

static Entry *find_first_moment(const Journal *journal) {
    for (JournalChunk *chunk = journal->oldest; chunk; chunk = chunk->newer) {
        for (Entry *entry = chunk->entries; entry < chunk->end; entry++) {
            if (entry_is_moment(entry) && entry_tag(entry) == MOMENT_LINE) {
                return entry;
            }
        }
    }
    return NULL;
}

/* Says whether there is a past to go to. It hides the current event's frame flags. */
static bool leave_present(Global *global) {
    assert(global->probe.busy && global->probe.event_thread);
    Journal *journal = &global->journal;
    lua_State *thread = global->probe.event_thread;
    journal->newest->end = journal->cursor;
    journal->first_moment = find_first_moment(journal);
    if (!journal->first_moment) {
        return false;
    }
    journal->chunk = journal->newest;
    journal->position = journal->cursor;
    journal->past_thread = thread;
    journal->present_flags = thread->frame->kind.flags;
    journal->present_transfer = thread->transfer_depth;
    thread->frame->kind.flags &= ~FRAME_IN_HOOK;
    thread->transfer_depth = 0;
    global->collector.holds++;
    return true;
}

static void reach_present(Global *global) {
    Journal *journal = &global->journal;
    lua_State *thread = global->probe.event_thread;
    assert(journal->position == journal->cursor && thread->rewind.undone == 0);
    thread->frame->kind.flags = journal->present_flags;
    thread->transfer_depth = journal->present_transfer;
    journal->past_thread = NULL;
    global->collector.holds--;
}

ALWAYS_INLINE unsigned reasons_to_stop(const TravelContext *context) {
    const lua_State *thread = context->journal->focus;
    const CallFrame *frame = thread->frame;
    const Prototype *prototype = frame_prototype(frame);
    bool is_asked = travel_is_asked(context->travel, thread);
    unsigned traps = prototype->traps[frame->pc - prototype->operations];
    return (is_asked ? PROBE_LINE : 0) | (traps & TRAP_LINE ? PROBE_ARMED_LINE : 0) |
           (traps & TRAP_POSITION ? PROBE_ARMED_POSITION : 0) |
           (prototype->entry_armed && frame->pc == prototype->entry ? PROBE_CALL : 0);
}

unsigned probe_travel(lua_State *thread, ProbeTravel *travel) {
    Global *global = thread->global;
    Journal *journal = &global->journal;
    TravelContext context = {global, journal, travel};
    watch_settle(global);
    if (journal->saved) {
        return travel_saved(thread, travel);
    }
    if (!journal->past_thread &&
        (travel->forward || !journal->recording || !leave_present(global))) {
        return PROBE_HISTORY_END;
    }
    unsigned events = 0;
    while (!events) {
        if (!(travel->forward ? step_forward(&context) : step_back(&context))) {
            events = PROBE_HISTORY_END;
        } else {
            events = entry_tag(journal->position) == MOMENT_LINE ? reasons_to_stop(&context) : 0;
            journal->moments_back += travel->forward ? -1 : 1;
        }
        journal->past_thread = journal->focus;
        if (travel->forward && events == PROBE_HISTORY_END) {
            journal->moments_back = 0;
            reach_present(global);
        }
        if (UNLIKELY(global->watches) && watch_poll_travelling(global, travel->forward)) {
            events |= PROBE_WATCH;
        }
    }
    return events;
}

bool travel_begin(Global *global) {
    return global->journal.past_thread || leave_present(global);
}

void travel_step_back(Global *global) {
    step_back(&(TravelContext){global, &global->journal, &(ProbeTravel){0}});
    global->journal.past_thread = global->journal.focus;
}

int travel_protect(lua_State *thread, ProtectedWork *work, void *context, Value *level,
                   int handler_slot) {
    assert(journal_freezes_thread(thread));
    int first = thread_depth(thread) + 1;
    size_t count =
        thread->rewind.deepest >= first ? (size_t)(thread->rewind.deepest - first) + 1 : 0;
    CallFrame *later = malloc(count * sizeof *later + 1);
    if (!later) {
        value_set_object(level, thread->global->memory_message);
        thread->top = level + 1;
        return LUA_ERRMEM;
    }
    memcpy(later, thread->frames + first, count * sizeof *later);
    uintptr_t stack = (uintptr_t)thread->stack;
    bool was_overflowed = stack_is_overflowed(thread);
    thread->rewind.in_debugger_call = true;
    int status = protect_and_unwind(thread, work, context, level, handler_slot);
    thread->rewind.in_debugger_call = false;
    if (!was_overflowed && stack_is_overflowed(thread)) {
        stack_shrink_to_limit(thread);
    }
    for (size_t index = 0; index < count; index++) {
        later[index].base = thread->stack + ((uintptr_t)later[index].base - stack) / sizeof(Value);
    }
    memcpy(thread->frames + first, later, count * sizeof *later);
    free(later);
    return status;
}

lua_State *probe_past_thread(lua_State *thread) {
    return thread->global->journal.past_thread;
}

void probe_return_to_present(lua_State *thread) {
    ProbeTravel travel = {.forward = true, .depth = -1};
    while (probe_past_thread(thread)) {
        probe_travel(thread, &travel);
    }
}
