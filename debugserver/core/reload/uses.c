/* What the expressions of a top level read, and whether evaluating them has an effect. */
#include "core/reload/top_level.h"

/* Calls that can be made again. */
static const char *const pure_functions[] = {"require", "tonumber", "tostring", "type", NULL};
static const char *const pure_libraries[] = {"math", "string", "utf8", "bit", "bit32", NULL};

static const Token *name_of(const TopLevel *top, const Place *place) {
    bool is_foreign = place->variable == ENVIRONMENT_VARIABLE && !place->definition;
    return is_foreign && place->key != NONE ? syntax_first_token(top->syntax, place->key) : NULL;
}

static bool is_global(const TopLevel *top, const Place *place, const char *name) {
    return place && place->length == 1 && name_of(top, place) &&
           token_is(name_of(top, place), name);
}

static bool is_pure_call(const TopLevel *top, const Place *callee, int arguments) {
    const Token *name = name_of(top, callee);
    if (!name || callee->length > 2) {
        return false;
    }
    if (callee->length == 1) {
        return token_is_among(name, pure_functions) ||
               (token_is(name, "setmetatable") &&
                syntax_is(top->syntax, syntax_child(top->syntax, arguments), NODE_TABLE));
    }
    const Token *library = name_of(top, callee->parent);
    return library && ((token_is_among(library, pure_libraries) && !token_is(name, "random") &&
                        !token_is(name, "randomseed")) ||
                       (token_is(library, "os") && token_is(name, "getenv")) ||
                       (token_is(library, "table") && token_is(name, "concat")));
}

/* ---- Paths ---- */

/* NULL for a variable of a branch or a loop. */
static Place *place_of_name(TopLevel *top, int name) {
    const Syntax *syntax = top->syntax;
    int token = syntax_node(syntax, name)->span.first;
    int variable = syntax_token(syntax, token)->variable;
    int root = variable != NONE           ? variable
               : top->has_own_environment ? syntax_look_up(syntax, "_ENV", token)
                                          : ENVIRONMENT_VARIABLE;
    if (root == NONE || !top->identities->variables[root].is_single) {
        return NULL;
    }
    Place *place = places_variable(top, root);
    if (variable != NONE || !place) {
        return place;
    }
    top->uses[token].has_effect |= root != ENVIRONMENT_VARIABLE;
    Place *global = places_field(top, places_follow(place), name);
    return is_global(top, global, "_G") ? place : global;
}

/* The text decides the value of a place, unless a call may have changed it since. */
static void choose_operand(const TopLevel *top, Use *use, const Place *place, int end) {
    const Definition *definition = place->definition;
    if (definition && place->stored_at == 0 && definition->is_pure &&
        (definition->kind == VALUE_PLAIN || definition->kind == VALUE_FUNCTION)) {
        use->definition = definition;
        use->operand_end = end;
        use->has_effect |=
            definition->effects_before < top->effect_count && places_is_reassigned(top, place);
    }
}

/* A field that the text does not give one of its own tables may come from a base. */
static void read_inherited(const TopLevel *top, Use *use, const Place *place) {
    const Definition *table = place->parent ? place->parent->definition : NULL;
    uint64_t word = places_word(top, place);
    if (table && !(table->kind == VALUE_PLAIN && table->is_pure) && !place->definition &&
        word != 0) {
        uint64_t inherited = reach_sign_inherited(top, word);
        use->signature += inherited;
        use->may_inherit |= inherited != 0;
    }
}

/* `list[MODE]` is `list.hard` where the text gives MODE that literal and defines that field. */
static Place *find_field(TopLevel *top, Place *table, int key) {
    const Syntax *syntax = top->syntax;
    Place *field = places_field(top, table, key);
    if (!field || field->definition || !places_is_computed_key(top, key)) {
        return field;
    }
    const Use *use = &top->uses[syntax_node(syntax, syntax_child(syntax, key))->span.first];
    const Definition *constant = use->operand_end == use->path_end ? use->definition : NULL;
    while (constant && constant->alias) {
        constant = constant->alias_definition;
    }
    const Token *literal = constant && syntax_is(syntax, constant->value, NODE_LITERAL)
                               ? syntax_first_token(syntax, constant->value)
                               : NULL;
    Place *named =
        literal && literal->kind != TOKEN_KEYWORD ? reach_find_field(top, table, literal) : NULL;
    return named && named->definition ? named : field;
}

/* Where a key is computed, a field that has no definition may be any of those that have. */
static void read_any_field(TopLevel *top, Use *use, Place *table, const Place *field, int key) {
    if (table->definition && !(field && field->definition) &&
        (table->has_computed_keys || places_is_computed_key(top, key))) {
        use->signature += reach_sign_contents(top, table) + table->inner_functions;
    }
}

/* Reads a name or a chain. Gives the first suffix that is not part of its path, or NONE. */
static int read_path(TopLevel *top, int node) {
    const Syntax *syntax = top->syntax;
    bool is_chain = syntax_is(syntax, node, NODE_CHAIN);
    int head = is_chain ? syntax_child(syntax, node) : node;
    int first_suffix = is_chain ? syntax_next(syntax, head) : NONE;
    for (int part = first_suffix; part != NONE; part = syntax_next(syntax, part)) {
        uses_read(top, part);
    }
    if (!syntax_is(syntax, head, NODE_NAME)) {
        uses_read(top, head);
        return first_suffix;
    }
    Use *use = &top->uses[syntax_node(syntax, head)->span.first];
    int suffix = first_suffix;
    for (Place *place = place_of_name(top, head); place;) {
        use->place = place;
        use->path_end = syntax_node(syntax, head)->span.end;
        use->signature = digest_add(use->signature, digest_add(place->id, place->value));
        read_inherited(top, use, place);
        choose_operand(top, use, place, use->path_end);
        if (!syntax_is(syntax, suffix, NODE_KEY)) {
            break;
        }
        Place *table = places_follow(place);
        place = find_field(top, table, suffix);
        read_any_field(top, use, table, place, suffix);
        if (place) {
            head = suffix;
            suffix = syntax_next(syntax, suffix);
        }
    }
    return suffix;
}

Place *uses_read_target(TopLevel *top, int node, bool *is_whole) {
    *is_whole = read_path(top, node) == NONE;
    Use *use = &top->uses[syntax_node(top->syntax, node)->span.first];
    use->signature = 0;
    return use->place;
}

/* ---- Signatures ---- */

/* A function that the top level calls has had its say in what the top level left behind. */
static uint64_t sign_callee(const TopLevel *top, const Place *callee) {
    if (!callee->definition || callee->definition->kind != VALUE_FUNCTION) {
        return 0;
    }
    const SyntaxFunction *function = syntax_function(top->syntax, callee->definition->function);
    Span body = {function->parameters + 1, syntax_node(top->syntax, function->node)->span.end};
    uint64_t signature = digest_outside_functions(top->syntax, body);
    for (size_t index = 0; index < function->captures.count; index++) {
        const Place *captured = places_find_variable(top, function->captures.items[index]);
        signature += captured && !captured->is_class ? captured->value : 0;
    }
    return signature;
}

/* What a table contains matters unless the table is only stored. A class is passed around to be
 * derived from, and copies.c sees to its subclasses. */
static uint64_t sign_contents(const TopLevel *top, const Place *place, int node) {
    const Syntax *syntax = top->syntax;
    int parent = syntax_node(syntax, node)->parent;
    int outer = syntax_node(syntax, parent)->parent;
    bool is_whole = top->uses[syntax_node(syntax, node)->span.first].path_end ==
                    syntax_node(syntax, node)->span.end;
    bool is_stored = syntax_target(syntax, node) != NONE || syntax_is(syntax, parent, NODE_ENTRY) ||
                     syntax_is(syntax, outer, NODE_RETURN);
    bool is_argument = syntax_is(syntax, parent, NODE_ARGUMENTS);
    const Token *callee = syntax_first_token(syntax, is_argument ? outer : node);
    if (is_argument && (token_is(callee, "pairs") || token_is(callee, "ipairs"))) {
        return place->inner_data + place->inner_functions;
    }
    bool is_searched = token_is(
        syntax_token(syntax, top->uses[syntax_node(syntax, node)->span.first].path_end), "[");
    if ((is_whole && is_stored) || (place->is_class && !is_searched) ||
        token_is(callee, "setmetatable")) {
        return 0;
    }
    return place->inner_data + (is_argument ? 0 : place->inner_functions);
}

/* As in `("-"):rep(3)`. */
static bool is_string_method(const Syntax *syntax, int chain, int arguments) {
    const Token *first = syntax_first_token(syntax, chain);
    return first[1].kind == TOKEN_STRING && token_is(first, "(") && token_is(first + 2, ")") &&
           syntax_first_token(syntax, arguments) == first + 5;
}

/* The file's own code is never run to evaluate a definition, since it is still the old code. */
static void read_calls(TopLevel *top, int node) {
    Use *use = &top->uses[syntax_node(top->syntax, node)->span.first];
    use->reach += reach_sign_calls(top, node);
    use->has_effect |= top->reached.count > 0;
}

static void read_chain(TopLevel *top, int node) {
    const Syntax *syntax = top->syntax;
    int rest = read_path(top, node);
    Use *use = &top->uses[syntax_node(syntax, node)->span.first];
    Place *place = use->place ? places_follow(use->place) : NULL;
    bool is_callee = place && syntax_is(syntax, rest, NODE_ARGUMENTS);
    if (place) {
        use->signature = digest_add(use->signature, is_callee ? sign_callee(top, place)
                                                              : sign_contents(top, place, node));
    }
    if (place && rest == NONE) {
        place->is_passed |= syntax_is(syntax, syntax_node(syntax, node)->parent, NODE_ARGUMENTS);
    }
    if (syntax_is(syntax, node, NODE_CHAIN)) {
        read_calls(top, node);
    }
    const Token *first = syntax_first_token(syntax, node);
    bool is_table =
        place && !is_callee && !(first > syntax->tokens.items && token_is(first - 1, "#")) &&
        (!use->definition || use->operand_end < use->path_end || use->definition->alias);
    for (Place *shared = is_table ? place : NULL; shared; shared = shared->parent) {
        shared->is_shared |= shared->definition && place->definition && rest == NONE;
    }
    for (int part = rest; part != NONE; part = syntax_next(syntax, part)) {
        if (syntax_is(syntax, part, NODE_ARGUMENTS)) {
            use->has_effect |= part == rest && place ? !is_pure_call(top, place, part)
                                                     : !is_string_method(syntax, node, part);
        }
    }
}

void uses_read(TopLevel *top, int node) {
    const Node *read = syntax_node(top->syntax, node);
    if (read->kind == NODE_NAME || read->kind == NODE_CHAIN) {
        read_chain(top, node);
    } else if (read->kind == NODE_VARARGS) {
        top->uses[read->span.first].has_effect = true;
    } else if (read->kind != NODE_FUNCTION) {
        for (int child = read->child; child != NONE; child = syntax_next(top->syntax, child)) {
            uses_read(top, child);
        }
        if (read->kind == NODE_OPERATION) {
            read_calls(top, node);
        }
    }
}

void uses_expose(TopLevel *top, Span span, int line) {
    for (int index = span.first; index < span.end; index = syntax_skip(top->syntax, index)) {
        const Use *use = &top->uses[index];
        Place *place = use->place ? places_follow(use->place) : NULL;
        bool is_literal = place && place->definition && place->definition->kind == VALUE_PLAIN &&
                          place->definition->is_pure;
        for (; place && !is_literal; place = place->parent) {
            place->used_at = place->used_at ? place->used_at : line;
        }
    }
}

bool uses_name(const TopLevel *top, Span span, const Place *place) {
    for (int index = span.first; index < span.end; index = syntax_skip(top->syntax, index)) {
        if (top->uses[index].place && places_follow(top->uses[index].place)->id == place->id) {
            return true;
        }
    }
    return false;
}

bool uses_have_effect(const TopLevel *top, Span span) {
    for (int index = span.first; index < span.end; index = syntax_skip(top->syntax, index)) {
        if (top->uses[index].has_effect) {
            return true;
        }
    }
    return false;
}

bool uses_may_inherit(const TopLevel *top, Span span) {
    for (int index = span.first; index < span.end; index = syntax_skip(top->syntax, index)) {
        if (top->uses[index].may_inherit) {
            return true;
        }
    }
    return false;
}

uint64_t uses_reach(const TopLevel *top, Span span) {
    uint64_t reach = 0;
    for (int index = span.first; index < span.end; index = syntax_skip(top->syntax, index)) {
        reach += top->uses[index].reach;
    }
    return reach;
}

uint64_t uses_digest(const TopLevel *top, Span span, bool is_signature) {
    uint64_t digest = 1;
    for (int index = span.first; index < span.end; index = syntax_skip(top->syntax, index)) {
        const Token *token = syntax_token(top->syntax, index);
        digest = token->function == NONE
                     ? digest_token(digest, token)
                     : digest_add(digest, top->identities->functions[token->function].id);
        if (is_signature && top->uses[index].signature != 0) {
            digest = digest_add(digest, top->uses[index].signature);
        }
    }
    return digest + (is_signature ? uses_reach(top, span) : 0);
}
