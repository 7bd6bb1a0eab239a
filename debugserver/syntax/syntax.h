/* The structure of a chunk of Lua text: its statements, its functions, and which variable each name
 * means. It reads Lua 5.1 to 5.5 and LuaJIT as one language, and leaves it to the compiler to say
 * whether a text is valid. Any bytes are safe to read. Any thread may use a Syntax that it owns.
 */
#ifndef MOONSTEP_SYNTAX_SYNTAX_H
#define MOONSTEP_SYNTAX_SYNTAX_H

#include "syntax/tokens.h"
#include "text/array.h"
#include "text/text.h"

enum {
    /* Tokens, nodes, variables and functions are named by their indexes. This is none of them. */
    NONE = -1,
    MAIN_FUNCTION = 0,
    /* The variable that holds the globals, which is in scope around the whole chunk. */
    ENVIRONMENT_VARIABLE = 0,

    /* Reading stops at these. A longer text is generated data, which would take hundreds of
     * megabytes. Lua itself allows 200 blocks or brackets inside each other, which may count twice
     * here, and 200 locals in a function. */
    SYNTAX_TOKEN_LIMIT = 2 * 1000 * 1000,
    SYNTAX_DEPTH_LIMIT = 400,
    SYNTAX_SCOPE_LIMIT = 2000,
};

typedef struct Token {
    const char *start;
    int length;
    int line;
    int column; /* In bytes, from 1. */
    TokenKind kind;
    int variable; /* The local that this name declares or refers to, or NONE. */
    int function; /* The one whose node starts here, or NONE. */
} Token;

/* The tokens from `first` to before `end`. */
typedef struct Span {
    int first;
    int end;
} Span;

/* Each comment lists the node's children. Operators and suffixes do not nest, so a tree is only as
 * deep as the brackets and blocks of its text. */
typedef enum NodeKind {
    NODE_LITERAL,
    NODE_VARARGS,
    NODE_NAME,
    NODE_FUNCTION,    /* A list of names unless it is the main one, and a block or expression. */
    NODE_TABLE,       /* Entries. */
    NODE_PARENTHESES, /* An expression. */
    NODE_OPERATION,   /* The operands. */
    NODE_CHAIN,       /* A name or parentheses, and then keys and arguments. */

    NODE_KEY,       /* An expression in brackets, or none if the key is a name. */
    NODE_ARGUMENTS, /* Expressions. */
    NODE_ENTRY,     /* A key unless it is an item of the list, and an expression. */
    NODE_LIST,      /* Expressions, perhaps none. */
    NODE_BLOCK,     /* Statements. */

    /* The rest are statements. `function f() end` has the nodes of `f = function() end`. */
    NODE_LOCAL,      /* A list of names and a list of values. */
    NODE_ASSIGNMENT, /* A list of places and a list of values. */
    NODE_UPDATE,     /* The same, for `+=` and the like. */
    NODE_CALL,       /* A chain. */
    NODE_RETURN,     /* A list. */
    NODE_DO,         /* A block. */
    NODE_IF,         /* Conditions and blocks in turn. The block of an `else` has no condition. */
    NODE_LOOP,       /* Its lists, condition and block, in the order of the text. */
    NODE_JUMP,       /* None: `break`, `continue` or `goto`. */
    NODE_DIRECTIVE,  /* A label, or a declaration of globals without values. It has no code. */
} NodeKind;

typedef struct Node {
    NodeKind kind;
    Span span;
    int parent;
    int child; /* The first. */
    int next;  /* The next child of its parent. */
} Node;

typedef struct SyntaxVariable {
    char *name;
    int owner; /* A function. */
    int node;  /* Its name where it is declared, or NONE for `self` and `_ENV`. */
    Span scope;
    bool is_global;   /* Declared with `global`: it only hides a local of its name. */
    bool is_constant; /* Declared with `<const>`. */
    bool is_captured;
    bool is_assigned; /* After its declaration. */
} SyntaxVariable;

typedef struct SyntaxFunction {
    int parent;
    int node;       /* It starts at the parameters if a statement declares the function. */
    int parameters; /* The token that they start with. */
    int first_line; /* Both as lua_getinfo gives them, and 0 for the main function. */
    int last_line;
    bool is_method;
    ARRAY(int) captures; /* The outer variables that it or an inner function uses. */
} SyntaxFunction;

/* The last token is TOKEN_END. Functions are in the order of their text, as compilers list them. */
typedef struct Syntax {
    ARRAY(Token) tokens;
    ARRAY(Node) nodes;
    ARRAY(SyntaxVariable) variables;
    ARRAY(SyntaxFunction) functions;
    const char *problem; /* Why reading stopped early, or NULL, */
    int problem_line;    /* and where. */
} Syntax;

/* Reads a file's text, which it borrows. After false, only syntax_look_up_at_line and syntax_free
 * may be called. */
bool syntax_read(Syntax *syntax, const char *text, size_t length);
void syntax_free(Syntax *syntax);

static inline const Token *syntax_token(const Syntax *syntax, int token) {
    return &syntax->tokens.items[token];
}

static inline const Node *syntax_node(const Syntax *syntax, int node) {
    return &syntax->nodes.items[node];
}

static inline const SyntaxVariable *syntax_variable(const Syntax *syntax, int variable) {
    return &syntax->variables.items[variable];
}

static inline const SyntaxFunction *syntax_function(const Syntax *syntax, int function) {
    return &syntax->functions.items[function];
}

static inline const Token *syntax_first_token(const Syntax *syntax, int node) {
    return syntax_token(syntax, syntax_node(syntax, node)->span.first);
}

static inline int syntax_child(const Syntax *syntax, int node) {
    return syntax_node(syntax, node)->child;
}

static inline int syntax_next(const Syntax *syntax, int node) {
    return syntax_node(syntax, node)->next;
}

static inline bool syntax_is(const Syntax *syntax, int node, NodeKind kind) {
    return node != NONE && syntax_node(syntax, node)->kind == kind;
}

static inline bool token_is(const Token *token, const char *spelling) {
    return tokens_is_spelled(token->start, (size_t)token->length, spelling);
}

static inline bool token_is_among(const Token *token, const char *const *spellings) {
    return tokens_is_among(token->start, (size_t)token->length, spellings);
}

static inline bool node_is_statement(const Node *node) {
    return node->kind >= NODE_LOCAL;
}

/* Lines and columns count from 1, and columns are in bytes. The end is just after the last byte. */
typedef struct Extent {
    int line;
    int column;
    int end_line;
    int end_column;
} Extent;

/* Where a node lies in the text. A function includes the `function` and the name before it. */
Extent syntax_extent(const Syntax *syntax, int node);

/* The token after this one, or after the function whose node it starts. */
int syntax_skip(const Syntax *syntax, int token);

/* The local that a name means at a token, or as a line begins; NONE for a global. */
int syntax_look_up(const Syntax *syntax, const char *name, int token);
int syntax_look_up_at_line(const Syntax *syntax, const char *name, int line);

/* The name or place that a value of a declaration or an assignment goes to, or the key of an
 * entry's value. NONE for any other node. */
int syntax_target(const Syntax *syntax, int value);

/* The value that a name or a place of such a statement gets, or NONE if it has none of its own. */
int syntax_value(const Syntax *syntax, int target);

/* Appends the name that the text gives a function, as in `function Queue:push(` or
 * `on_tick = function(`, if it gives one. */
void syntax_function_name(const Syntax *syntax, int function, Text *name);

#endif
