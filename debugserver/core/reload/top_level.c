#include "core/reload/top_level.h"

#include "text/encoding.h"

static Span span_of(const TopLevel *top, int node) {
    return syntax_node(top->syntax, node)->span;
}

static int line_of(const TopLevel *top, int node) {
    return syntax_first_token(top->syntax, node)->line;
}

/* ---- Definitions ---- */

static void forget_contents(Place *place) {
    place->inner_data = place->inner_functions = 0;
    place->used_at = 0;
    for (Place *child = place->first_child; child; child = child->next) {
        child->definition = NULL;
        child->value = 0;
        child->stored_at = 0;
        forget_contents(child);
    }
}

static void set_value(Place *place, uint64_t signature, bool is_function) {
    place->value = signature;
    for (Place *outer = place->parent; outer; outer = outer->parent) {
        *(is_function ? &outer->inner_functions : &outer->inner_data) +=
            digest_add(place->id, signature);
    }
}

/* Whether the node only reads the place, as the first part of `size = size or 10` does. */
static bool reads_place(const TopLevel *top, int node, const Place *place) {
    Span span = span_of(top, node);
    return top->uses[span.first].place == place && top->uses[span.first].path_end == span.end;
}

/* The constructor that the place gets from `{}`, `setmetatable({}, meta)` or `place or {}`. */
static int find_constructor(const TopLevel *top, int value, const Place *place) {
    const Syntax *syntax = top->syntax;
    int first = syntax_child(syntax, value);
    int second = first == NONE ? NONE : syntax_next(syntax, first);
    bool has_two_parts = second != NONE && syntax_next(syntax, second) == NONE;
    if (has_two_parts && syntax_is(syntax, value, NODE_OPERATION) &&
        reads_place(top, first, place) &&
        token_is(syntax_token(syntax, span_of(top, first).end), "or")) {
        value = second;
    } else if (has_two_parts && syntax_is(syntax, second, NODE_ARGUMENTS) &&
               token_is(syntax_first_token(syntax, value), "setmetatable")) {
        value = syntax_child(syntax, second);
    }
    return syntax_is(syntax, value, NODE_TABLE) ? value : NONE;
}

static bool is_in_own_table(Place *place) {
    while (!place->definition && place->parent) {
        place = place->parent;
    }
    return place->definition && places_follow(place)->definition &&
           places_follow(place)->definition->kind == VALUE_TABLE;
}

static ValueKind classify(TopLevel *top, Definition *definition, Span span) {
    ValueKind kind = VALUE_PLAIN;
    for (int index = span.first; index < span.end; index = syntax_skip(top->syntax, index)) {
        const Token *token = syntax_token(top->syntax, index);
        Use *use = &top->uses[index];
        kind = token->function != NONE || token_is(token, "{") ? VALUE_OTHER : kind;
        definition->reads_table |= use->place && use->operand_end < use->path_end &&
                                   use->place != definition->place && is_in_own_table(use->place);
        if (use->place == definition->place && !definition->place->definition) {
            use->operand_end = use->path_end;
            use->definition = NULL;
        }
    }
    return syntax_is(top->syntax, definition->value, NODE_FUNCTION) ? VALUE_FUNCTION : kind;
}

static void define(TopLevel *top, Definition model);

static void define_fields(TopLevel *top, Definition *table, int constructor) {
    const Syntax *syntax = top->syntax;
    Span whole = span_of(top, table->value);
    Span inner = span_of(top, constructor);
    table->signature = digest_add(uses_digest(top, (Span){whole.first, inner.first}, true),
                                  uses_digest(top, (Span){inner.end, whole.end}, true));
    for (int entry = syntax_child(syntax, constructor); entry != NONE;
         entry = syntax_next(syntax, entry)) {
        int key = syntax_child(syntax, entry);
        bool is_item = !syntax_is(syntax, key, NODE_KEY);
        Place *place = is_item ? places_item(top, table->place, ++table->item_count)
                               : places_field(top, table->place, key);
        if (!place) {
            table->signature =
                digest_add(table->signature, uses_digest(top, span_of(top, entry), true));
            continue;
        }
        define(top, (Definition){.place = place,
                                 .value = is_item ? key : syntax_next(syntax, key),
                                 .token = span_of(top, entry).first,
                                 .line = line_of(top, entry),
                                 .last_line = table->last_line,
                                 .outer = table,
                                 .is_pure = true});
    }
}

/* The model says whether anything but its value keeps it from being pure. */
static void define(TopLevel *top, Definition model) {
    Definition *definition = malloc(sizeof *definition);
    if (!definition || !ARRAY_PUSH(&top->definitions, definition)) {
        free(definition);
        top->failed = true;
        return;
    }
    *definition = model;
    Place *place = model.place;
    Span span = model.value == NONE ? (Span){0} : span_of(top, model.value);
    const Use *use = &top->uses[span.first];
    int constructor = model.value == NONE ? NONE : find_constructor(top, model.value, place);
    definition->index = (int)top->definitions.count - 1;
    definition->effects_before = top->effect_count;
    definition->kind = classify(top, definition, span);
    definition->function = syntax_token(top->syntax, span.first)->function;
    definition->is_pure &= !uses_have_effect(top, span);
    definition->text = digest_add(model.text, uses_digest(top, span, false));
    definition->signature = definition->whole_signature =
        digest_add(model.text, uses_digest(top, span, true)) + model.signature;
    if (model.value != NONE && model.is_pure && use->place && use->path_end == span.end &&
        !place_is_within(places_follow(use->place), place)) {
        definition->alias = places_follow(use->place);
        definition->alias_definition = definition->alias->definition;
    }
    definition->earlier = place->definition;
    forget_contents(place);
    place->definition = definition;
    reach_list_member(top, place);
    place->stored_at = 0;
    for (Place *outer = place; outer; outer = outer->parent) {
        outer->last_inner = definition->index;
        outer->has_links |= definition->kind == VALUE_FUNCTION || definition->alias;
    }
    if (place->parent) {
        place->parent->has_computed_keys |= places_is_computed_key(top, place->key);
    }
    if (constructor != NONE) {
        definition->kind = VALUE_TABLE;
        definition->is_bare = constructor == model.value;
        define_fields(top, definition, constructor);
    }
    definition->last_field = (int)top->definitions.count - 1;
    set_value(place, definition->signature, definition->kind == VALUE_FUNCTION);
    if (place->parent && (places_word(top, place) == digest_name("__index") ||
                          (definition->kind == VALUE_FUNCTION &&
                           syntax_function(top->syntax, definition->function)->is_method))) {
        place->parent->is_class = true;
    }
}

/* ---- Statements ---- */

static int add_statement(TopLevel *top, int node, int outer, uint64_t text, uint64_t signature) {
    top->failed |=
        !ARRAY_PUSH(&top->statements, (Statement){node, outer, text, signature, .match = NONE});
    return top->failed ? NONE : (int)top->statements.count - 1;
}

/* NULL unless the text decides which place the target is. */
static Place *find_target(const TopLevel *top, int target) {
    const Use *use = &top->uses[span_of(top, target).first];
    return use->path_end == span_of(top, target).end ? use->place : NULL;
}

/* Reads a statement with lists of targets and values. Says whether all its targets are decided. */
static bool read_store(TopLevel *top, int statement) {
    const Syntax *syntax = top->syntax;
    int targets = syntax_child(syntax, statement);
    bool are_decided = true;
    uses_read(top, syntax_next(syntax, targets));
    for (int target = syntax_child(syntax, targets); target != NONE;
         target = syntax_next(syntax, target)) {
        bool is_whole;
        are_decided &= uses_read_target(top, target, &is_whole) && is_whole;
    }
    return are_decided;
}

static void define_targets(TopLevel *top, int statement) {
    const Syntax *syntax = top->syntax;
    int targets = syntax_child(syntax, statement);
    int value = syntax_child(syntax, syntax_next(syntax, targets));
    Definition model = {
        .value = NONE, .last_line = syntax_extent(syntax, statement).end_line, .is_pure = true};
    for (int target = syntax_child(syntax, targets); target != NONE;
         target = syntax_next(syntax, target)) {
        const Token *last = syntax_token(syntax, span_of(top, statement).end - 1);
        bool is_further_result =
            value == NONE && model.value != NONE &&
            (token_is(last, "...") || syntax_is(syntax, model.value, NODE_CHAIN));
        model.text += is_further_result;
        model.is_pure = !is_further_result;
        model.value = is_further_result ? model.value : value;
        model.place = find_target(top, target);
        model.token = span_of(top, target).first;
        model.line = line_of(top, target);
        int key = syntax_child(syntax, target);
        while (key != NONE && syntax_next(syntax, key) != NONE) {
            key = syntax_next(syntax, key);
        }
        model.place->key = key != NONE && model.place->parent ? key : model.place->key;
        bool may_be_caught = !model.place->definition && model.place->parent &&
                             place_may_be_object(model.place->parent);
        model.signature = may_be_caught ? reach_sign_store(top, target) : 0;
        model.reads_table = model.signature != 0;
        define(top, model);
        value = value == NONE ? NONE : syntax_next(syntax, value);
    }
    for (; value != NONE; value = syntax_next(syntax, value)) {
        Span surplus = span_of(top, value);
        add_statement(top, value, NONE, uses_digest(top, surplus, false),
                      uses_digest(top, surplus, true));
    }
}

static void record_stores(TopLevel *top, int statement, uint64_t signature) {
    const Syntax *syntax = top->syntax;
    for (int target = syntax_child(syntax, syntax_child(syntax, statement)); target != NONE;
         target = syntax_next(syntax, target)) {
        Place *place = top->uses[span_of(top, target).first].place;
        if (find_target(top, target)) {
            place->stored_at = line_of(top, target);
            set_value(place, digest_add(place->value, signature), false);
        } else if (place) {
            places_follow(place)->inner_data += signature;
        }
    }
}

static void read_block(TopLevel *top, int block, int outer, uint64_t context);

/* A statement in a block is another one if it moves to another block. */
static void read_branches(TopLevel *top, int statement, int outer, uint64_t context) {
    const Syntax *syntax = top->syntax;
    int head = add_statement(top, statement, outer, 0, 0);
    uint64_t text = digest_token(context, syntax_first_token(syntax, statement));
    uint64_t signature = 0;
    for (int part = syntax_child(syntax, statement); part != NONE && head != NONE;
         part = syntax_next(syntax, part)) {
        if (syntax_is(syntax, part, NODE_BLOCK)) {
            read_block(top, part, head, text = digest_add(text, 0));
            continue;
        }
        uses_read(top, part);
        text = digest_add(text, uses_digest(top, span_of(top, part), false));
        signature = digest_add(signature, uses_digest(top, span_of(top, part), true));
        if (uses_have_effect(top, span_of(top, part))) {
            uses_expose(top, span_of(top, part), line_of(top, part));
            top->effect_count++;
        }
    }
    if (head != NONE) {
        top->statements.items[head].text = text;
        top->statements.items[head].signature = signature;
    }
}

static void read_statement(TopLevel *top, int statement, int outer, uint64_t context) {
    const Syntax *syntax = top->syntax;
    const Node *node = syntax_node(syntax, statement);
    bool is_store =
        node->kind == NODE_LOCAL || node->kind == NODE_ASSIGNMENT || node->kind == NODE_UPDATE;
    bool is_definition =
        is_store && read_store(top, statement) && node->kind != NODE_UPDATE && outer == NONE;
    if (!is_store && node->kind != NODE_DIRECTIVE) {
        uses_read(top, statement);
    }
    bool has_effect = uses_have_effect(top, node->span);
    int line = line_of(top, statement);
    int result = node->kind == NODE_RETURN ? syntax_child(syntax, node->child) : NONE;
    if (is_definition) {
        if (has_effect) {
            uses_expose(top, span_of(top, syntax_next(syntax, node->child)), line);
        }
        top->effect_count += has_effect;
        define_targets(top, statement);
        return;
    }
    if (result != NONE && outer == NONE && syntax_next(syntax, result) == NONE &&
        jumps_is_last(syntax, statement) && places_variable(top, RESULT_VARIABLE)) {
        define(top, (Definition){.place = places_variable(top, RESULT_VARIABLE),
                                 .value = result,
                                 .token = node->span.first,
                                 .line = line,
                                 .last_line = syntax_extent(syntax, statement).end_line,
                                 .is_pure = true});
        return;
    }
    uint64_t signature = uses_digest(top, node->span, true);
    int added = add_statement(top, statement, outer,
                              digest_add(context, uses_digest(top, node->span, false)), signature);
    if (added != NONE) {
        top->statements.items[added].reach = uses_reach(top, node->span);
        top->statements.items[added].context = context;
        jumps_read(top, statement, outer);
    }
    uses_expose(top, node->span, line);
    top->effect_count += has_effect;
    if (is_store) {
        record_stores(top, statement, digest_add(context, signature));
    }
}

static void read_block(TopLevel *top, int block, int outer, uint64_t context) {
    const Syntax *syntax = top->syntax;
    for (int statement = syntax_child(syntax, block); statement != NONE && !top->failed;
         statement = syntax_next(syntax, statement)) {
        if (syntax_is(syntax, statement, NODE_DO)) {
            read_block(top, syntax_child(syntax, statement), outer, context);
        } else if (syntax_is(syntax, statement, NODE_IF) ||
                   syntax_is(syntax, statement, NODE_LOOP)) {
            read_branches(top, statement, outer, context);
        } else if (!syntax_is(syntax, statement, NODE_DIRECTIVE) ||
                   syntax_child(syntax, statement) == NONE) {
            read_statement(top, statement, outer, context);
        }
    }
}

/* ---- The whole text ---- */

static bool always_runs(const Syntax *syntax, int statement) {
    int node = syntax_node(syntax, statement)->parent;
    while (syntax_is(syntax, node, NODE_BLOCK) || syntax_is(syntax, node, NODE_DO)) {
        node = syntax_node(syntax, node)->parent;
    }
    return syntax_node(syntax, node)->parent == NONE;
}

static void find_reassignments(TopLevel *top) {
    const Syntax *syntax = top->syntax;
    for (int node = 0; node < (int)syntax->nodes.count; node++) {
        if (!syntax_is(syntax, node, NODE_UPDATE) &&
            (!syntax_is(syntax, node, NODE_ASSIGNMENT) || always_runs(syntax, node))) {
            continue;
        }
        for (int target = syntax_child(syntax, syntax_child(syntax, node)); target != NONE;
             target = syntax_next(syntax, target)) {
            const Token *last = syntax_token(syntax, span_of(top, target).end - 1);
            top->failed |= !word_map_set(
                &top->reassigned,
                digest_word(last - (token_is(last, "]") && last[-1].kind == TOKEN_STRING)), top);
        }
    }
}

/* A call whose result is overwritten has still been made. */
static void keep_overwritten_calls(TopLevel *top) {
    for (size_t index = 0; index < top->definitions.count; index++) {
        const Definition *definition = top->definitions.items[index];
        if (!definition->is_pure && !definition_is_final(definition) &&
            definition->kind != VALUE_TABLE) {
            add_statement(top, definition->value, NONE, definition->text, definition->signature);
        }
    }
}

bool top_level_read(TopLevel *top, const Identities *identities, bool has_env_variable) {
    const Syntax *syntax = identities->syntax;
    *top = (TopLevel){syntax, identities, .uses = calloc(syntax->tokens.count, sizeof(Use))};
    top->reached_by = calloc(syntax->functions.count, sizeof *top->reached_by);
    top->variable_uses = calloc(syntax->variables.count, sizeof *top->variable_uses);
    if (!top->uses || !top->reached_by || !top->variable_uses ||
        !places_variable(top, ENVIRONMENT_VARIABLE)) {
        return false;
    }
    for (int variable = ENVIRONMENT_VARIABLE + 1; variable < (int)syntax->variables.count;
         variable++) {
        top->has_own_environment |=
            has_env_variable && strcmp(syntax_variable(syntax, variable)->name, "_ENV") == 0;
    }
    find_reassignments(top);
    callees_list_metamethods(top);
    read_block(top, syntax_child(syntax, syntax_function(syntax, MAIN_FUNCTION)->node), NONE, 0);
    keep_overwritten_calls(top);
    jumps_give_keys(top);
    return !top->failed;
}

void top_level_free(TopLevel *top) {
    for (size_t index = 0; index < top->definitions.count; index++) {
        free(top->definitions.items[index]);
    }
    for (size_t index = 0; index < top->places.capacity; index++) {
        free(top->places.entries[index].key ? top->places.entries[index].value : NULL);
    }
    for (size_t index = 0; index < top->exits.count; index++) {
        free(top->exits.items[index]);
    }
    ARRAY_FREE(&top->exits);
    word_map_free(&top->exits_by_key);
    word_map_free(&top->members);
    ARRAY_FREE(&top->reached);
    ARRAY_FREE(&top->metamethods);
    free(top->reached_by);
    free(top->variable_uses);
    ARRAY_FREE(&top->definitions);
    ARRAY_FREE(&top->statements);
    word_map_free(&top->places);
    word_map_free(&top->reassigned);
    free(top->uses);
}

void top_level_quote(const TopLevel *top, int node, size_t limit, Text *text) {
    const Token *first = syntax_first_token(top->syntax, node);
    const Token *last = syntax_token(top->syntax, span_of(top, node).end - 1);
    size_t whole = (size_t)(last->start + last->length - first->start);
    size_t length = 0;
    while (length < whole && line_break_length(first->start + length, whole - length) == 0) {
        length++;
    }
    length = utf8_prefix_length(first->start, length, limit);
    text_append(text, first->start, length);
    text_append_string(text, length < whole ? " ..." : "");
}
