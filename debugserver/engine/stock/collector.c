#include "engine/stock/collector.h"

#include <stdint.h>

#include "engine/stock/allocator.h"
#include "engine/stock/luajit_traps.h"
#include "engine/stock/spare_blocks.h"
#include "platform/memory.h"

enum {
    GARBAGE_LIMIT = 64 << 20,
    /* The room is measured again each time that this much more has been excused. */
    MEASURING_STEP = 256 << 10,
    /* The debugger's garbage may take this share of what the host would still give. */
    ROOM_DIVISOR = 4,
    /* Where that is not known, it may take this share of the heap. */
    HEAP_DIVISOR = 16,
};

CollectorHold collector_create_hold(Pacing pacing, lua_State *thread) {
    lua_Alloc allocator = lua_getallocf(thread, NULL);
    bool is_standard = compat_is_luajit(thread) && spare_blocks_suit(allocator, NULL);
    return (CollectorHold){pacing, is_standard ? allocator : NULL, .limit = GARBAGE_LIMIT};
}

/* Only half of what the collector frees is made available again. Otherwise garbage could take the
 * place of all that each cycle frees, and the heap would creep up. */
void collector_hold(CollectorHold *hold) {
    if (!pacing_can_postpone(hold->pacing)) {
        return;
    }
    size_t bytes = pacing_bytes(hold->pacing);
    if (bytes < hold->bytes) {
        size_t regained = (hold->bytes - bytes) / 2;
        hold->excused -= regained < hold->excused ? regained : hold->excused;
    }
    hold->bytes = bytes;
    pacing_postpone(hold->pacing, (ptrdiff_t)(hold->limit - hold->excused));
    hold->threshold = *hold->pacing.threshold;
}

static void end_hold(CollectorHold *hold) {
    if (hold->threshold == 0) {
        return;
    }
    size_t room = hold->limit - hold->excused;
    size_t bytes = pacing_bytes(hold->pacing);
    size_t used = bytes > hold->bytes ? bytes - hold->bytes : 0;
    used = used < room ? used : room;
    if (*hold->pacing.threshold == hold->threshold) {
        pacing_postpone(hold->pacing, -(ptrdiff_t)(room - used));
    }
    hold->excused += used;
    hold->bytes += used;
    hold->threshold = 0;
}

/* A host's own allocator may have any cap, and asking it for a block to find out would show in its
 * counts, or be fatal. */
static bool has_own_allocator(const CollectorHold *hold, lua_State *thread) {
    return !allocator_is_standard(thread) &&
           luajit_traps_unwrap_allocator(lua_getallocf(thread, NULL)) != hold->standard_allocator;
}

/* Lua 5.1 and LuaJIT do not collect when an allocation fails, so under a host's limit on memory the
 * garbage must stay well within it. */
__attribute__((noinline)) static void measure_room(CollectorHold *hold, lua_State *thread) {
    size_t limit = GARBAGE_LIMIT;
    if (has_own_allocator(hold, thread)) {
        size_t share = ((size_t)lua_gc(thread, LUA_GCCOUNT, 0) << 10) / HEAP_DIVISOR;
        limit = share < limit ? share : limit;
    }
    while (limit > 0 && !memory_has_room(limit * ROOM_DIVISOR)) {
        limit = limit > MEASURING_STEP ? limit / 2 : 0;
    }
    hold->limit = limit;
    if (hold->excused > limit && pacing_can_postpone(hold->pacing)) {
        size_t excess = hold->excused - limit;
        size_t threshold = *hold->pacing.threshold;
        pacing_postpone(hold->pacing, -(ptrdiff_t)(excess < threshold ? excess : threshold));
    }
    hold->excused = hold->excused < limit ? hold->excused : limit;
}

void collector_release(CollectorHold *hold, lua_State *thread) {
    size_t before = hold->excused;
    end_hold(hold);
    hold->has_measured = false;
    if (LUA_VERSION_NUM == 501 && hold->excused / MEASURING_STEP != before / MEASURING_STEP) {
        measure_room(hold, thread);
    }
}

void collector_renew_hold(CollectorHold *hold, lua_State *thread) {
    end_hold(hold);
    if (LUA_VERSION_NUM == 501 && !hold->has_measured) {
        hold->has_measured = true;
        measure_room(hold, thread);
    }
    collector_hold(hold);
}

static const ptrdiff_t suspension = PTRDIFF_MAX / 4;

size_t collector_suspend_hold(CollectorHold *hold) {
    if (hold->threshold == 0 || *hold->pacing.threshold != hold->threshold ||
        hold->limit < GARBAGE_LIMIT) {
        return 0;
    }
    pacing_postpone(hold->pacing, suspension);
    return pacing_bytes(hold->pacing);
}

void collector_excuse_growth(CollectorHold *hold, size_t bytes) {
    if (bytes == 0 || *hold->pacing.threshold != hold->threshold + (size_t)suspension) {
        return;
    }
    size_t now = pacing_bytes(hold->pacing);
    size_t growth = now > bytes ? now - bytes : 0;
    pacing_postpone(hold->pacing, (ptrdiff_t)growth - suspension);
    hold->threshold += growth;
    hold->bytes += growth;
}

static int collect(lua_State *thread) {
    lua_gc(thread, LUA_GCCOLLECT, 0);
    return 0;
}

void collector_reclaim_garbage(CollectorHold *hold, lua_State *thread, bool has_run_out) {
    if (LUA_VERSION_NUM != 501) {
        return;
    }
    bool is_held = hold->threshold != 0;
    end_hold(hold);
    if (has_run_out || has_own_allocator(hold, thread) ||
        !memory_has_room((size_t)GARBAGE_LIMIT * ROOM_DIVISOR)) {
        size_t *threshold = hold->pacing.threshold;
        bool is_stopped = threshold && !pacing_can_postpone(hold->pacing);
        size_t due = threshold && *threshold > hold->excused ? *threshold - hold->excused : 0;
        if (compat_protect(thread, collect, NULL) != LUA_OK) {
            lua_pop(thread, 1);
        }
        /* The program's next collection comes no later than it would have. */
        if (is_stopped) {
            *threshold = hold->pacing.stopped;
        } else if (threshold && due < *threshold) {
            size_t bytes = pacing_bytes(hold->pacing);
            *threshold = due > bytes ? due : bytes;
        }
        hold->excused = 0;
    }
    if (is_held) {
        collector_hold(hold);
    }
}
