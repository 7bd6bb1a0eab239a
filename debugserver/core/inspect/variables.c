#include <limits.h>

#include "core/common/rebuilt.h"
#include "core/evaluate/evaluate.h"
#include "core/evaluate/variable.h"
#include "core/inspect/presenter.h"

enum {
    /* A longer run of children is split into range nodes, unless the client names a page. One that
     * can page copes with more, but VS Code pages only indexed children. */
    PLAIN_RUN_LIMIT = 1000,
    PAGING_RUN_LIMIT = 10 * 1000,
    /* The most children in one response, which keeps it to some megabytes. */
    PAGE_LIMIT = 100 * 1000,
    /* A range node has at most this many children. */
    RANGE_WIDTH = 100,
};

/* Pops the scope's value. */
static ScopeView add_scope(Inspector *inspector, const char *name, HandleKind kind, Frame frame) {
    int reference = handle_add(inspector, (Handle){.kind = kind, .frame = frame}, -1);
    lua_pop(inspector->thread, 1);
    return (ScopeView){name, reference, .is_locals = kind == HANDLE_LOCALS,
                       .is_expensive = kind == HANDLE_COROUTINES || kind == HANDLE_RAW};
}

void inspector_list_scopes(Inspector *inspector, int frame_id, ScopeView scopes[SCOPE_COUNT]) {
    lua_State *thread = inspector->thread;
    Frame frame = stack_find_frame(inspector->evaluator->stack, frame_id);
    Activation activation;
    if (!activation_open(&activation, frame)) {
        luaL_error(thread, "the frame has ended");
    }
    lua_pushnil(thread);
    *scopes++ = add_scope(inspector, "Locals", HANDLE_LOCALS, frame);
    activation_push_function(&activation, thread);
    *scopes++ = add_scope(inspector, "Upvalues", HANDLE_UPVALUES, frame);
    variable_push_environment(inspector->debuggee, &activation);
    *scopes++ = add_scope(inspector, "Globals", HANDLE_GLOBALS, frame);
    lua_pushnil(thread);
    *scopes++ = add_scope(inspector, "Coroutines", HANDLE_COROUTINES, (Frame){0});
    rebuilt_push_registry(thread);
    *scopes = add_scope(inspector, "Registry", HANDLE_RAW, frame);
}

/* Positions in a listing, up to but not including `end`. */
typedef struct ChildSpan {
    int start;
    int end;
} ChildSpan;

static ChildSpan intersect(ChildSpan left, ChildSpan right) {
    int start = left.start > right.start ? left.start : right.start;
    int end = left.end < right.end ? left.end : right.end;
    return (ChildSpan){start, end > start ? end : start};
}

static ChildSpan narrow(ChildSpan span, Window window, const Listing *listing) {
    if (window.filter == CHILDREN_INDEXED) {
        span = intersect(span, (ChildSpan){0, listing->indexed});
    }
    if (window.filter == CHILDREN_NAMED) {
        span = intersect(span, (ChildSpan){listing->indexed, listing_count(listing)});
    }
    span.start += window.start < span.end - span.start ? window.start : span.end - span.start;
    if (window.count > 0 && window.count < span.end - span.start) {
        span.end = span.start + window.count;
    }
    return span;
}

static void append_child_name(Text *text, Listing *listing, int position) {
    text_append_string(text, text_string(child_push(listing, position).name));
    lua_pop(listing->thread, 2);
}

/* The children of one response. */
typedef struct ChildPage {
    Presenter presenter;
    Listing listing;
    ChildVisitor *visit;
    void *context;
} ChildPage;

static void add_range(ChildPage *page, ChildSpan span) {
    Listing *listing = &page->listing;
    bool is_indexed = span.start < listing->indexed;
    Handle handle = *listing->handle;
    handle.window =
        (Window){is_indexed ? CHILDREN_INDEXED : CHILDREN_NAMED,
                 is_indexed ? span.start : span.start - listing->indexed, span.end - span.start};

    Text *ends = inspector_scratch(listing->inspector, SCRATCH_RANGE);
    if (!is_indexed) {
        append_child_name(ends, listing, span.start);
        text_append_string(ends, " … ");
        append_child_name(ends, listing, span.end - 1);
    }
    Text *name = inspector_scratch(listing->inspector, SCRATCH_NAME);
    int first = handle.window.start + !(is_indexed && listing->indexed_kind == ROW_ELEMENT);
    text_format(name, is_indexed ? "[%d..%d]" : "[keys %d..%d]", first,
                first + handle.window.count - 1);
    ValueView value = {.text = text_string(ends),
                       .reference = handle_add(listing->inspector, handle, listing->value),
                       .has_children = true};
    page->visit(page->context, &(ChildView){text_string(name), "", value, .is_virtual = true});
}

static void add_uncounted_range(ChildPage *page) {
    Listing *listing = &page->listing;
    Handle handle = *listing->handle;
    handle.window = (Window){CHILDREN_NAMED, listing->named, INT_MAX};
    Text *name = inspector_scratch(listing->inspector, SCRATCH_NAME);
    text_format(name, "[keys %d..]", listing->named + 1);
    ValueView value = {.text = "all the others",
                       .reference = handle_add(listing->inspector, handle, listing->value),
                       .has_children = true};
    page->visit(page->context, &(ChildView){text_string(name), "", value, .is_virtual = true});
}

static void add_run(ChildPage *page, ChildSpan run, int limit) {
    int count = run.end - run.start;
    if (count <= limit) {
        for (int position = run.start; position < run.end; position++) {
            present_child(&page->presenter, &page->listing, position, page->visit, page->context);
        }
        return;
    }
    int width = RANGE_WIDTH;
    while ((count - 1) / width >= RANGE_WIDTH) {
        width *= RANGE_WIDTH;
    }
    for (int start = run.start; start < run.end; start += width) {
        add_range(page, intersect(run, (ChildSpan){start, start + width}));
    }
}

static int run_limit(Paging paging, const Listing *listing) {
    if (paging == PAGING_ASKED) {
        return PAGE_LIMIT;
    }
    if (listing->handle->window.count > 0) {
        return RANGE_WIDTH;
    }
    return paging == PAGING_ABLE ? PAGING_RUN_LIMIT : PLAIN_RUN_LIMIT;
}

void inspector_list_children(Inspector *inspector, const ChildQuery *query, ChildVisitor *visit,
                             void *context) {
    ChildPage page = {presenter_create(inspector, query->format), .visit = visit,
                      .context = context};
    Listing *listing = &page.listing;
    Window wanted = query->window;
    if (query->paging == PAGING_ASKED && wanted.count == 0) {
        wanted.count = INT_MAX;
    }
    listing_open(listing, inspector, query->reference, wanted);
    ChildSpan span =
        narrow((ChildSpan){0, listing_count(listing)}, listing->handle->window, listing);
    span = narrow(span, query->window, listing);

    int limit = run_limit(query->paging, listing);
    int rows = listing->indexed + listing->named;
    add_run(&page, intersect(span, (ChildSpan){0, listing->indexed}), limit);
    add_run(&page, intersect(span, (ChildSpan){listing->indexed, rows}), limit);
    if (listing->handle->window.count > 0) {
        return;
    }
    if (listing->has_more_keys && wanted.count == 0) {
        add_uncounted_range(&page);
    }
    add_run(&page, intersect(span, (ChildSpan){rows, span.end}), ROW_LIMIT);
}

ValueView inspector_set_child(Inspector *inspector, int reference, const char *name,
                              const char *expression, ValueFormat format) {
    lua_State *thread = inspector->thread;
    Listing listing;
    listing_open(&listing, inspector, reference, (Window){.count = INT_MAX});
    Child child = child_push_named(&listing, name);
    if (child.place.kind == PLACE_NONE) {
        luaL_error(thread, "'%s' cannot be changed", name);
    }

    evaluate_value(inspector->evaluator, child.handle.frame, expression);
    lua_pushvalue(thread, -1);
    place_set(&child.place, thread);
    Presenter presenter = presenter_create(inspector, format);
    return present_value(&presenter, child.handle, -1);
}
