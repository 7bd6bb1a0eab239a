/* Any bytes as Lua text. What is read must be a tree of nested spans with every function in it. */
#include "fuzz.h"

#include "syntax/syntax.h"

static void check_node(const Syntax *syntax, int index) {
    const Node *node = syntax_node(syntax, index);
    Extent extent = syntax_extent(syntax, index);
    assert(extent.line >= 1 && extent.column >= 1 && extent.end_line >= extent.line);
    assert(node->parent != NONE || index == syntax_function(syntax, MAIN_FUNCTION)->node);
    int position = node->span.first;
    for (int child = node->child; child != NONE; child = syntax_node(syntax, child)->next) {
        const Node *part = syntax_node(syntax, child);
        assert(part->parent == index && part->span.first >= position);
        position = part->span.end;
    }
    assert(position <= node->span.end && node->span.end < (int)syntax->tokens.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Syntax syntax;
    Text names = {0};
    bool is_read = syntax_read(&syntax, (const char *)data, size);
    for (int node = 0; is_read && node < (int)syntax.nodes.count; node++) {
        check_node(&syntax, node);
    }
    for (int function = 0; is_read && function < (int)syntax.functions.count; function++) {
        assert(syntax_node(&syntax, syntax_function(&syntax, function)->node)->kind ==
               NODE_FUNCTION);
        syntax_function_name(&syntax, function, &names);
    }
    assert(syntax_look_up_at_line(&syntax, "a", 2) < (int)syntax.variables.count);
    text_free(&names);
    syntax_free(&syntax);
    return 0;
}
