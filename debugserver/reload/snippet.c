#include "reload/snippet.h"

/* Marks a constant that the compiler has folded, and those from which it is computed. */
static void mark_constant(const Plan *plan, int variable, bool *is_needed) {
    Span value = plan_variable(plan, variable)->value;
    is_needed[variable] = true;
    for (int index = value.first; index < value.end; index++) {
        int other = syntax_token(&plan->syntax, index)->variable;
        if (other != NONE && !is_needed[other]) {
            mark_constant(plan, other, is_needed);
        }
    }
}

/* Only a long string in it takes more than one line. */
static void write_constant(const Plan *plan, const Variable *variable, Text *text) {
    text_format(text, "local %s <const> = ", variable->name);
    for (int index = variable->value.first; index < variable->value.end; index++) {
        const Token *token = syntax_token(&plan->syntax, index);
        text_append(text, token->text.start, token->text.length);
        text_append_string(text,
                           token->text.start + token->text.length < token[1].text.start ? " " : "");
    }
    text_append_string(text, "; ");
}

static void write_constants(Plan *plan, int function) {
    const Function *new = plan_function(plan, function);
    bool *is_needed = calloc(plan->syntax.variables.count, sizeof *is_needed);
    plan_check_memory(plan, is_needed);
    for (size_t capture = 0; capture < new->captures.count; capture++) {
        int variable = new->captures.items[capture];
        if (plan_variable(plan, variable)->is_constant &&
            !plan_is_upvalue(plan, function, variable)) {
            mark_constant(plan, variable, is_needed);
        }
    }
    for (int variable = 0; variable < (int)plan->syntax.variables.count; variable++) {
        if (is_needed[variable]) {
            write_constant(plan, plan_variable(plan, variable), &plan->scratch);
        }
    }
    free(is_needed);
}

static void write_upvalues(Plan *plan, int function) {
    const Function *new = plan_function(plan, function);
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
    const Function *new = plan_function(plan, function);
    const Token *parameters = syntax_token(&plan->syntax, new->parameters);
    const Tokens *last = &syntax_token(&plan->syntax, new->span.end - 1)->text;
    const char *rest = parameters->text.start + 1;
    Text *text = &plan->scratch;
    text_truncate(text, 0);
    write_constants(plan, function);
    write_upvalues(plan, function);
    go_to_line(text, parameters->text.line);
    text_append_string(text, "return function(");
    if (new->is_method) {
        text_append_string(text, tokens_at(&parameters[1].text, ")") ? "self" : "self,");
    }
    text_append(text, rest, (size_t)(last->start + last->length - rest));
    plan_check_memory(plan, !text->failed);
}
