#include "core/reload/snippet.h"

static Span value_of(const Plan *plan, int constant) {
    const Syntax *syntax = &plan->new.syntax;
    return syntax_node(syntax, syntax_value(syntax, plan_variable(plan, constant)->node))->span;
}

/* Marks a constant that the compiler has folded, and those from which it is computed. */
static void mark_constant(const Plan *plan, int variable, bool *is_needed) {
    Span value = value_of(plan, variable);
    is_needed[variable] = true;
    for (int index = value.first; index < value.end; index++) {
        int other = syntax_token(&plan->new.syntax, index)->variable;
        if (other != NONE && !is_needed[other]) {
            mark_constant(plan, other, is_needed);
        }
    }
}

/* Only a long string in it takes more than one line. */
static void write_constant(const Plan *plan, int variable, Text *text) {
    Span value = value_of(plan, variable);
    text_format(text, "local %s <const> = ", plan_variable(plan, variable)->name);
    for (int index = value.first; index < value.end; index++) {
        const Token *token = syntax_token(&plan->new.syntax, index);
        text_append(text, token->start, token->length);
        text_append_string(text, token->start + token->length < token[1].start ? " " : "");
    }
    text_append_string(text, "; ");
}

static void write_constants(Plan *plan, int function) {
    const SyntaxFunction *new = plan_function(plan, function);
    bool *is_needed = calloc(plan->new.syntax.variables.count, sizeof *is_needed);
    plan_check_memory(plan, is_needed);
    for (size_t capture = 0; capture < new->captures.count; capture++) {
        int variable = new->captures.items[capture];
        if (plan_variable(plan, variable)->is_constant &&
            !plan_is_upvalue(plan, function, variable)) {
            mark_constant(plan, variable, is_needed);
        }
    }
    for (int variable = 0; variable < (int)plan->new.syntax.variables.count; variable++) {
        if (is_needed[variable]) {
            write_constant(plan, variable, &plan->scratch);
        }
    }
    free(is_needed);
}

static void write_upvalues(Plan *plan, int function) {
    const SyntaxFunction *new = plan_function(plan, function);
    for (size_t capture = 0; capture < new->captures.count; capture++) {
        int variable = new->captures.items[capture];
        if (plan_is_upvalue(plan, function, variable) && !snippet_uses_proxy(plan, variable)) {
            text_format(&plan->scratch, "local %s ", plan_variable(plan, variable)->name);
        }
    }
}

static void go_to_line(Text *text, int line) {
    Tokens tokens = tokens_open(text_string(text), text->length);
    while (tokens_next(&tokens)) {
    }
    for (int reached = tokens.line; reached < line; reached++) {
        text_append_string(text, "\n");
    }
}

void snippet_write(Plan *plan, int function) {
    const SyntaxFunction *new = plan_function(plan, function);
    const Token *parameters = syntax_token(&plan->new.syntax, new->parameters);
    const Token *last =
        syntax_token(&plan->new.syntax, syntax_node(&plan->new.syntax, new->node)->span.end - 1);
    bool is_short = !token_is(parameters, "(");
    const char *rest = parameters->start + !is_short;
    Text *text = &plan->scratch;
    text_truncate(text, 0);
    write_constants(plan, function);
    write_upvalues(plan, function);
    go_to_line(text, new->first_line);
    text_append_string(text, is_short ? "return " : "return function(");
    go_to_line(text, parameters->line);
    if (new->is_method) {
        text_append_string(text, token_is(&parameters[1], ")") ? "self" : "self,");
    }
    text_append(text, rest, (size_t)(last->start + last->length - rest));
    go_to_line(text, new->last_line);
    plan_check_memory(plan, !text->failed);
}
