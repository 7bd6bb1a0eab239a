#include "engine/stock/prototypes.h"

#include "engine/stock/functions.h"
#include "engine/stock/layout/objects.h"
#include "engine/stock/puc_sites.h"
#include "engine/stock/puc_traps.h"
#include "engine/stock/tracker.h"

/* By body, for every state. It is under the tracker's lock. */
static WordMap prototypes;

/* A call of the compiler or the loader that has made a prototype, and has not returned. */
typedef struct RunningLoad {
    const void *body;
    const void *data;
    uintptr_t frame;
} RunningLoad;

static _Thread_local struct {
    RunningLoad candidate; /* The last block, if it may be a prototype. */
    ARRAY(RunningLoad) loads;
} local;

bool prototypes_is_whole(const PucPrototype *prototype) {
    return !prototype->is_loading &&
           !objects_is_dead(prototype->engine->base.main_thread, prototype->body);
}

static PucPrototype *find(const void *body) {
    tracker_lock();
    PucPrototype *prototype = word_map_get(&prototypes, (uintptr_t)body);
    tracker_unlock();
    return prototype;
}

PucPrototype *prototypes_of_function(lua_State *thread, int index) {
    return find(objects_body_of(thread, index));
}

/* The caller puts it in the list. */
static PucPrototype *create(Engine *engine, const void *body) {
    PucPrototype *prototype = malloc(sizeof *prototype);
    tracker_lock();
    bool is_filed = prototype && word_map_set(&prototypes, (uintptr_t)body, prototype);
    tracker_unlock();
    if (!is_filed) {
        free(prototype);
        puc_traps_give_up(engine);
        return NULL;
    }
    *prototype = (PucPrototype){.body = body, .engine = engine};
    return prototype;
}

static void destroy(PucPrototype *prototype) {
    tracker_lock();
    word_map_remove(&prototypes, (uintptr_t)prototype->body);
    tracker_unlock();
    TAILQ_REMOVE(&prototype->engine->puc->prototypes, prototype, link);
    puc_sites_forget(prototype);
    free(prototype);
}

static void add_older(void *context, const void *body) {
    Engine *engine = context;
    PucPrototype *prototype = create(engine, body);
    if (prototype) {
        TAILQ_INSERT_HEAD(&engine->puc->prototypes, prototype, link);
    }
}

void prototypes_open(Engine *engine) {
    tracker_add_coroutine(engine->base.main_thread);
    objects_visit(engine->base.main_thread, add_older, tracker_add_coroutine, engine);
}

void prototypes_close(Engine *engine) {
    engine->puc->shares_code = false;
    while (!TAILQ_EMPTY(&engine->puc->prototypes)) {
        destroy(TAILQ_FIRST(&engine->puc->prototypes));
    }
}

/* ---- Loads ---- */

/* By the next allocation a prototype is the newest object of its state, which tells whose it is. */
static Engine *owner_of(RunningLoad candidate) {
    Engine *engine = tracker_find_owner(candidate.data, candidate.body);
    if (engine) {
        return engine->puc && objects_is_body(candidate.body) ? engine : NULL;
    }
    /* A finalized object can get ahead of it, where the allocator was told the type. */
    const RunningLoad *outer =
        local.loads.count > 0 ? &local.loads.items[local.loads.count - 1] : NULL;
    const PucPrototype *parent =
        LUA_VERSION_NUM >= 502 && outer && outer->data == candidate.data ? find(outer->body) : NULL;
    return parent && objects_is_body(candidate.body) ? parent->engine : NULL;
}

static void start_load(RunningLoad load) {
    Engine *engine = owner_of(load);
    PucPrototype *prototype = engine && !find(load.body) ? create(engine, load.body) : NULL;
    if (!prototype) {
        return;
    }
    prototype->is_loading = true;
    TAILQ_INSERT_TAIL(&engine->puc->prototypes, prototype, link);
    if (!ARRAY_PUSH(&local.loads, load)) {
        puc_traps_give_up(engine);
    }
}

/* The functions inside a chunk were made after its outer one. */
static void finish_load(PucPrototype *outer) {
    Engine *engine = outer->engine;
    const char *name = objects_view_body(outer->body).name;
    outer->is_new =
        engine->is_watching && !engine->is_loading_unseen && name && !functions_is_own_name(name);
    for (PucPrototype *prototype = outer; prototype; prototype = TAILQ_NEXT(prototype, link)) {
        if (prototype->is_loading) {
            prototype->is_loading = false;
            puc_sites_find(prototype);
        }
    }
    if (engine->is_watching) {
        puc_sites_commit(engine);
    }
}

/* Each function is marked, since the outer one may be collected before the survey. */
void prototypes_mark_missed(PucPrototype *outer) {
    const char *name = objects_view_body(outer->body).name;
    for (PucPrototype *prototype = outer; prototype; prototype = TAILQ_NEXT(prototype, link)) {
        if (prototypes_is_whole(prototype) && objects_view_body(prototype->body).name == name) {
            prototype->is_missed = true;
        }
    }
}

/* A load can begin and end inside another, whose reader runs Lua. */
static void end_loads(const Allocation *allocation) {
    while (local.loads.count > 0) {
        RunningLoad load = local.loads.items[local.loads.count - 1];
        if (!objects_has_loader_returned(load.frame, allocation->frame)) {
            return;
        }
        local.loads.count--;
        PucPrototype *prototype = find(load.body);
        if (prototype && prototype->is_loading &&
            (local.loads.count == 0 || objects_first_line(load.body) == 0 ||
             local.loads.items[local.loads.count - 1].data != load.data)) {
            finish_load(prototype);
        }
    }
    ARRAY_FREE(&local.loads);
}

void prototypes_before_allocation(const Allocation *allocation) {
    if (local.candidate.body) {
        start_load(local.candidate);
    }
    end_loads(allocation);
    if (allocation->block && allocation->new_size == 0 &&
        allocation->old_size == objects_body_size() && objects_is_body(allocation->block)) {
        PucPrototype *prototype = find(allocation->block);
        if (prototype) {
            destroy(prototype);
        }
    }
}

bool prototypes_after_allocation(const Allocation *allocation, const void *result) {
    /* Lua 5.2 and later give an object's type as its old size, and this one is not in the API. */
    bool may_be_one = !allocation->block && allocation->new_size == objects_body_size() &&
                      (LUA_VERSION_NUM == 501 || allocation->old_size > LUA_TTHREAD);
    local.candidate =
        (RunningLoad){may_be_one ? result : NULL, allocation->data, allocation->frame};
    return local.candidate.body || local.loads.count > 0;
}
