/* Which of the file's functions an expression of the top level may run: by name, as a method, out
 * of a table, as a callback, or as a metamethod. Where that is in doubt, it may run them all. */
#include "core/reload/top_level.h"

enum {
    /* How many names are followed, one to the next. */
    STEP_LIMIT = 8,
};

static const char *const constructors[] = {"_init", "init",        "initialize",
                                           "new",   "constructor", NULL};
static const char *const iterators[] = {"pairs", "ipairs", "next", "unpack", NULL};

/* These call the functions that they are given, and those never do. */
static const char *const callers[] = {"pcall",   "xpcall",   "sort", "gsub",
                                      "foreach", "foreachi", "each", NULL};
static const char *const keepers[] = {"insert", "rawset", "type", "tostring", "assert", NULL};

static const struct {
    const char *token;
    const char *metamethod;
} triggers[] = {
    {"+", "__add"},
    {"-", "__sub"},
    {"-", "__unm"},
    {"*", "__mul"},
    {"/", "__div"},
    {"//", "__idiv"},
    {"%", "__mod"},
    {"^", "__pow"},
    {"..", "__concat"},
    {"#", "__len"},
    {"==", "__eq"},
    {"~=", "__eq"},
    {"<", "__lt"},
    {">", "__lt"},
    {"<=", "__le"},
    {">=", "__le"},
    {"<=", "__lt"},
    {">=", "__lt"},
    {"&", "__band"},
    {"|", "__bor"},
    {"~", "__bxor"},
    {"~", "__bnot"},
    {"<<", "__shl"},
    {">>", "__shr"},
    {"sort", "__lt"},
    {"format", "__tostring"},
    {"tostring", "__tostring"},
    {"pairs", "__pairs"},
    {"ipairs", "__ipairs"},
    {"ipairs", "__index"},
};

/* What is called of a value. */
typedef struct CalledPart {
    uint64_t word;  /* The name of a function in it, or 0. */
    bool is_inside; /* Any function in it, and not only the value itself. */
    int steps;
} CalledPart;

bool callees_is_constructor(const char *name) {
    return tokens_is_among(name, strlen(name), constructors);
}

static void add_function(TopLevel *top, int function) {
    if (top->reached_by[function] != top->call_count) {
        top->reached_by[function] = top->call_count;
        top->failed |= !ARRAY_PUSH(&top->reached, function);
    }
}

static void add_place(TopLevel *top, Place *place) {
    place = place ? places_follow(place) : NULL;
    if (place && place_is_function(place)) {
        add_function(top, place->definition->function);
    }
}

static void add_methods(TopLevel *top, uint64_t word) {
    for (Place *member = word_map_get(&top->members, word); member;
         member = member->next_namesake) {
        add_place(top, reach_is_inheritable(top, member) ? member : NULL);
    }
}

/* Where a name or chain leads by literal keys. `rest` is its first other part, or NONE. */
static Place *find_path(const TopLevel *top, int node, int *rest) {
    const Syntax *syntax = top->syntax;
    bool is_chain = syntax_is(syntax, node, NODE_CHAIN);
    int head = is_chain ? syntax_child(syntax, node) : node;
    Place *place = syntax_is(syntax, head, NODE_NAME)
                       ? reach_find_named(top, syntax_first_token(syntax, head))
                       : NULL;
    for (*rest = is_chain ? syntax_next(syntax, head) : NONE; syntax_is(syntax, *rest, NODE_KEY);
         *rest = syntax_next(syntax, *rest)) {
        int key = syntax_child(syntax, *rest);
        Place *field = key == NONE || syntax_is(syntax, key, NODE_LITERAL)
                           ? reach_find_field(top, place,
                                              syntax_first_token(syntax, key == NONE ? *rest : key))
                           : NULL;
        if (!field) {
            break;
        }
        place = field;
    }
    return place ? places_follow(place) : NULL;
}

/* ---- Where a value may have come from ---- */

static void add_sources(TopLevel *top, int node, CalledPart search);

static void add_contents(TopLevel *top, Place *place, CalledPart search) {
    bool is_wanted = search.word == 0 || places_word(top, place) == search.word;
    place = places_follow(place);
    if (place_is_function(place)) {
        add_place(top, is_wanted ? place : NULL);
        return;
    }
    if (place->walked_by == top->walk_count || search.steps > STEP_LIMIT) {
        return;
    }
    place->walked_by = top->walk_count;
    search.steps++;
    if (place->definition && place->definition->kind != VALUE_TABLE) {
        add_sources(top, place->definition->value, search);
    }
    bool is_entered = place->has_links && (search.word != 0 || search.is_inside);
    for (Place *child = is_entered ? place->first_child : NULL; child; child = child->next) {
        if (search.word != 0 || !places_follow(child)->is_class) {
            add_contents(top, child, search);
        }
    }
}

/* For a variable of a function, a branch or a loop. A parameter is left to the calls. */
static void add_variable(TopLevel *top, int name, CalledPart search) {
    const Syntax *syntax = top->syntax;
    int variable = syntax_first_token(syntax, name)->variable;
    int declared = variable == NONE ? NONE : syntax_variable(syntax, variable)->node;
    if (declared == NONE || top->identities->variables[variable].is_single) {
        return;
    }
    VariableUse *use = &top->variable_uses[variable];
    if (use->walked_by == top->walk_count) {
        return;
    }
    use->walked_by = top->walk_count;
    search.steps++;
    int list = syntax_node(syntax, declared)->parent;
    int owner = syntax_node(syntax, list)->parent;
    if (syntax_is(syntax, owner, NODE_LOOP)) {
        add_sources(top, syntax_next(syntax, list), search);
    } else if (!syntax_is(syntax, owner, NODE_FUNCTION)) {
        add_sources(top, meanings_find_value(syntax, name), search);
    } else if (search.word == 0) {
        int *mark = search.is_inside ? &use->searched_by : &use->called_by;
        top->has_new_parameter |= *mark != top->call_count;
        *mark = top->call_count;
    }
}

static void add_literal(TopLevel *top, int node, uint64_t word) {
    const Syntax *syntax = top->syntax;
    int target = syntax_target(syntax, node);
    if (word == 0 ||
        (target != NONE &&
         digest_word(syntax_token(syntax, syntax_node(syntax, target)->span.end - 1)) == word)) {
        add_function(top, syntax_first_token(syntax, node)->function);
    }
}

/* What a function gives may be any of those that it makes. */
static void add_products(TopLevel *top, int maker, uint64_t word) {
    const Syntax *syntax = top->syntax;
    for (int inner = maker + 1;
         inner < (int)syntax->functions.count && syntax_function(syntax, inner)->parent >= maker;
         inner++) {
        add_literal(top, syntax_function(syntax, inner)->node, word);
    }
}

/* For the parts of a name or chain that come before `end`. */
static void add_path(TopLevel *top, int node, int end, CalledPart search) {
    const Syntax *syntax = top->syntax;
    int rest;
    Place *place = find_path(top, node, &rest);
    int head = syntax_is(syntax, node, NODE_CHAIN) ? syntax_child(syntax, node) : node;
    CalledPart of_head = search;
    for (int part = rest; part != end; part = syntax_next(syntax, part)) {
        const Token *first = syntax_first_token(syntax, part);
        if (syntax_is(syntax, part, NODE_ARGUMENTS)) {
            CalledPart of_arguments = search;
            of_arguments.is_inside = token_is_among(first - 1, iterators);
            add_sources(top, part, of_arguments);
        } else if (syntax_child(syntax, part) != NONE) {
            of_head.is_inside = true;
        } else if (search.word == 0 && !search.is_inside && syntax_next(syntax, part) == end) {
            of_head.word = digest_word(first);
        }
    }
    if (place && place_is_function(place) && rest != end) {
        add_products(top, place->definition->function, of_head.word);
    } else if (place && (!place->is_class || of_head.word != 0 || rest != end)) {
        add_contents(top, place, of_head);
    } else if (syntax_is(syntax, head, NODE_NAME)) {
        add_variable(top, head, of_head);
    } else {
        add_sources(top, head, of_head);
    }
}

static void add_sources(TopLevel *top, int node, CalledPart search) {
    const Syntax *syntax = top->syntax;
    if (node == NONE || search.steps > STEP_LIMIT) {
        return;
    }
    if (syntax_is(syntax, node, NODE_FUNCTION)) {
        add_literal(top, node, search.word);
    } else if (syntax_is(syntax, node, NODE_NAME) || syntax_is(syntax, node, NODE_CHAIN)) {
        add_path(top, node, NONE, search);
    } else if (!syntax_is(syntax, node, NODE_TABLE) || search.is_inside || search.word != 0) {
        for (int child = syntax_child(syntax, node); child != NONE;
             child = syntax_next(syntax, child)) {
            add_sources(top, child, search);
        }
    }
}

/* ---- Metamethods ---- */

void callees_list_metamethods(TopLevel *top) {
    const Syntax *syntax = top->syntax;
    for (int node = 0; node < (int)syntax->nodes.count; node++) {
        bool may_be_function = syntax_is(syntax, node, NODE_FUNCTION) ||
                               syntax_is(syntax, node, NODE_NAME) ||
                               syntax_is(syntax, node, NODE_CHAIN);
        int target = may_be_function && syntax_node(syntax, node)->parent != NONE
                         ? syntax_target(syntax, node)
                         : NONE;
        const Token *name =
            target == NONE ? NULL : syntax_token(syntax, syntax_node(syntax, target)->span.end - 1);
        if (name && name->length > 2 && memcmp(name->start, "__", 2) == 0) {
            top->failed |= !ARRAY_PUSH(&top->metamethods, (MetamethodStore){name, node});
        }
    }
}

/* Which table has which metatable is not followed, so any that the text has had so far counts. */
void callees_add_metamethods(TopLevel *top, const char *name) {
    for (size_t index = 0; index < top->metamethods.count; index++) {
        MetamethodStore metamethod = top->metamethods.items[index];
        int rest;
        if (metamethod.name >= top->reached_from || !token_is(metamethod.name, name)) {
            continue;
        }
        if (syntax_is(top->syntax, metamethod.value, NODE_FUNCTION)) {
            add_literal(top, metamethod.value, 0);
        } else {
            add_place(top, find_path(top, metamethod.value, &rest));
        }
    }
}

void callees_add_operators(TopLevel *top, Span span) {
    for (int index = span.first; top->metamethods.count > 0 && index < span.end;
         index = syntax_skip(top->syntax, index)) {
        for (size_t row = 0; row < COUNT_OF(triggers); row++) {
            if (token_is(syntax_token(top->syntax, index), triggers[row].token)) {
                callees_add_metamethods(top, triggers[row].metamethod);
            }
        }
    }
}

/* ---- Calls ---- */

/* A function that is written there and that nothing holds any more was given to be called. */
static void add_argument(TopLevel *top, int argument, bool is_called, bool is_searched) {
    const Syntax *syntax = top->syntax;
    if (syntax_is(syntax, argument, NODE_FUNCTION)) {
        int function = syntax_first_token(syntax, argument)->function;
        if (top->identities->functions[function].is_dropped) {
            add_function(top, function);
        }
    } else if (is_called || is_searched) {
        top->walk_count++;
        add_sources(top, argument, (CalledPart){.is_inside = is_searched});
    }
}

static void add_own_call(TopLevel *top, int function, int arguments) {
    const Syntax *syntax = top->syntax;
    const SyntaxFunction *callee = syntax_function(syntax, function);
    int parameter = syntax_child(syntax, syntax_child(syntax, callee->node));
    int argument = syntax_child(syntax, arguments);
    bool passes_self = syntax_node(syntax, arguments)->span.first >= 2 &&
                       token_is(syntax_first_token(syntax, arguments) - 2, ":");
    if (passes_self && !callee->is_method && parameter != NONE) {
        parameter = syntax_next(syntax, parameter);
    } else if (!passes_self && callee->is_method && argument != NONE) {
        argument = syntax_next(syntax, argument);
    }
    add_function(top, function);
    for (; argument != NONE; argument = syntax_next(syntax, argument)) {
        int variable = parameter == NONE ? NONE : syntax_first_token(syntax, parameter)->variable;
        VariableUse use = variable == NONE ? (VariableUse){0} : top->variable_uses[variable];
        add_argument(top, argument, use.called_by == top->call_count,
                     use.searched_by == top->call_count);
        parameter = parameter == NONE ? NONE : syntax_next(syntax, parameter);
    }
}

/* Other code is taken to call what it is given if its result is used, or if it is also given a
 * table to work on. Otherwise it registers a callback, which will run with its new code. */
static bool may_call_back(const TopLevel *top, int arguments) {
    const Syntax *syntax = top->syntax;
    const Token *name = syntax_first_token(syntax, arguments) - 1;
    int chain = syntax_node(syntax, arguments)->parent;
    bool may = token_is_among(name, callers) ||
               !syntax_is(syntax, syntax_node(syntax, chain)->parent, NODE_CALL);
    for (int argument = syntax_child(syntax, arguments), rest; argument != NONE && !may;
         argument = syntax_next(syntax, argument)) {
        const Place *place = find_path(top, argument, &rest);
        may = place && rest == NONE && place->definition && !place->is_class &&
              place->definition->kind == VALUE_TABLE;
    }
    return may && !token_is_among(name, keepers);
}

static void add_other_call(TopLevel *top, int chain, int arguments, const Place *callee) {
    const Syntax *syntax = top->syntax;
    const Token *name = syntax_first_token(syntax, arguments) - 1;
    if (callee && callee->is_class) {
        for (const char *const *constructor = constructors; *constructor; constructor++) {
            add_methods(top, digest_name(*constructor));
        }
    } else {
        top->walk_count++;
        add_path(top, chain, arguments, (CalledPart){0});
    }
    if (callee && place_may_be_object(callee)) {
        callees_add_metamethods(top, "__call");
    }
    bool is_called = may_call_back(top, arguments);
    for (int argument = syntax_child(syntax, arguments); argument != NONE;
         argument = syntax_next(syntax, argument)) {
        add_argument(top, argument, is_called, false);
    }
    if (name->kind == TOKEN_FIELD && !(callee && callee->is_class)) {
        add_methods(top, digest_word(name));
    }
}

void callees_add_chain(TopLevel *top, int chain) {
    const Syntax *syntax = top->syntax;
    int rest;
    const Place *place = find_path(top, chain, &rest);
    const Token *first = syntax_first_token(syntax, chain);
    if (syntax_is(syntax, rest, NODE_KEY) &&
        (place ? place_may_be_object(place) : first->variable != NONE)) {
        callees_add_metamethods(top, "__index");
    }
    for (int part = rest; part != NONE; part = syntax_next(syntax, part)) {
        if (!syntax_is(syntax, part, NODE_ARGUMENTS)) {
            continue;
        }
        if (part != rest || !place || !place_is_function(place)) {
            add_other_call(top, chain, part, part == rest ? place : NULL);
            continue;
        }
        add_own_call(top, place->definition->function, part);
        if (token_is(first, "self")) {
            add_methods(top, digest_word(syntax_first_token(syntax, part) - 1));
        }
    }
}

/* An inner function may be called later, with its new code. */
static void add_body(TopLevel *top, int node) {
    const Syntax *syntax = top->syntax;
    if (syntax_is(syntax, node, NODE_CHAIN)) {
        callees_add_chain(top, node);
    }
    for (int child = syntax_child(syntax, node); child != NONE;
         child = syntax_next(syntax, child)) {
        if (!syntax_is(syntax, child, NODE_FUNCTION)) {
            add_body(top, child);
        }
    }
}

void callees_add_indirect(TopLevel *top) {
    for (size_t index = 0; index < top->reached.count; index++) {
        int node = syntax_function(top->syntax, top->reached.items[index])->node;
        Span span = syntax_node(top->syntax, node)->span;
        add_body(top, node);
        callees_add_operators(top, (Span){span.first + 1, span.end});
    }
}
