#include "syntax/syntax.h"
#include "test.h"

static Syntax read_valid(const char *text) {
    Syntax syntax;
    ck_assert_msg(syntax_read(&syntax, text, strlen(text)), "%s: %s", text, syntax.problem);
    return syntax;
}

/* The extents of a text's statements, inner ones first. */
static const char *const statements[][2] = {
    {"f(1,\n  2) g 'x' ; h {}", "1:1-2:5 2:6-2:11 2:14-2:18 "},
    {"\xEF\xBB\xBFx = [[\r\nab]]", "1:1-2:5 "},
    {"#!/bin/lua\nif a then b() else return end", "2:11-2:14 2:20-2:26 2:1-2:30 "},
    {"goto = 1 goto x ::x::", "1:1-1:9 1:10-1:16 1:17-1:22 "},
    {"global <const> * global a = 1 global = 2", "1:1-1:17 1:18-1:30 1:31-1:41 "},
    {"a += 1 a ~= 2 a ~>>= 3 a ..= b", "1:1-1:7 1:8-1:14 1:15-1:23 1:24-1:31 "},
    {"while a do continue end continue()", "1:12-1:20 1:1-1:24 1:25-1:35 "},
    {"const a = b ? c : d(e) const = !a", "1:1-1:23 1:24-1:34 "},
    {"a?.b?.[1]?.:c?.() f(|| -> 1, x -> do end)", "1:1-1:18 1:19-1:42 "},
};

TEST_EACH(a_statement_has_its_extent, COUNT_OF(statements)) {
    Syntax syntax = read_valid(statements[iteration][0]);
    Text found = {0};
    for (int node = 0; node < (int)syntax.nodes.count; node++) {
        Extent extent = syntax_extent(&syntax, node);
        if (node_is_statement(syntax_node(&syntax, node))) {
            text_format(&found, "%d:%d-%d:%d ", extent.line, extent.column, extent.end_line,
                        extent.end_column);
        }
    }
    ck_assert_str_eq(text_string(&found), statements[iteration][1]);
    text_free(&found);
    syntax_free(&syntax);
}

/* The name of a text's last function, its lines as Lua gives them, and the column of its start. */
static const char *const functions[][2] = {
    {"function a.b:c\n()\nend", "a.b:c 1-3 1"},
    {"local function\nf() end", "f 2-2 7"},
    {"t = { alpha = function() end, beta = function()\nend }", "beta 1-2 38"},
    {"local a, b = 1, function() end", "b 1-1 17"},
    {"list[1].owner.run = function() end", "owner.run 1-1 21"},
    {"f = g(function() end) -- function h()", " 1-1 7"},
    {"twice = x -> x * 2\nreturn", "twice 1-2 9"},
};

TEST_EACH(a_function_has_its_name_and_lines, COUNT_OF(functions)) {
    Syntax syntax = read_valid(functions[iteration][0]);
    int last = (int)syntax.functions.count - 1;
    const SyntaxFunction *function = syntax_function(&syntax, last);
    Text found = {0};
    syntax_function_name(&syntax, last, &found);
    text_format(&found, " %d-%d %d", function->first_line, function->last_line,
                syntax_extent(&syntax, function->node).column);
    ck_assert_str_eq(text_string(&found), functions[iteration][1]);
    text_free(&found);
    syntax_free(&syntax);
}

static const struct {
    const char *piece;
    int count;
    const char *problem;
} repetitions[] = {
    {"(", 100000, "nested too deeply"},
    {"do ", 100000, "nested too deeply"},
    {"x = x -> ", 1, "does not know"},
    {"f(x -> ", 100000, "nested too deeply"},
    {"local a ", 100000, "too many variables"},
    {";", SYNTAX_TOKEN_LIMIT, "two million tokens"},
    {"end", 1, "does not know"},
    {"(f).a.b.c()", 100000, NULL},
};

TEST_EACH(text_past_a_limit_is_refused_with_the_reason, COUNT_OF(repetitions)) {
    Text text = {0};
    for (int count = 0; count < repetitions[iteration].count; count++) {
        text_append_string(&text, repetitions[iteration].piece);
    }
    const char *problem = repetitions[iteration].problem;
    Syntax syntax;
    ck_assert(syntax_read(&syntax, text.bytes, text.length) == !problem);
    ck_assert(!problem || strstr(syntax.problem, problem));
    syntax_free(&syntax);
    text_free(&text);
}
