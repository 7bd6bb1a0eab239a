#include "platform/linux/injected_code.h"

#include "platform/linux/tracing.h"

const char *const injected_imports[INJECTED_IMPORT_COUNT] = {
    "lua_sethook", "lua_gethook", "lua_gethookmask", "lua_gethookcount", "dlopen",
    "dlsym",       "dladdr",      "dlerror",         "__errno_location",
};

/* The assembler gets each offset as a number, which the compiler checks. */
#define OFFSET(name, member, offset)                                \
    _Static_assert(offsetof(Mailbox, member) == (offset), #member); \
    __asm__(".set .L" #name ", " #offset)

OFFSET(set_hook, setup.imports[0], 0);
OFFSET(get_hook, setup.imports[1], 8);
OFFSET(get_mask, setup.imports[2], 16);
OFFSET(get_count, setup.imports[3], 24);
OFFSET(dlopen, setup.imports[4], 32);
OFFSET(dlsym, setup.imports[5], 40);
OFFSET(dladdr, setup.imports[6], 48);
OFFSET(dlerror, setup.imports[7], 56);
OFFSET(errno, setup.imports[8], 64);
OFFSET(entry, setup.entry, 72);
OFFSET(load_error, setup.load_error, 80);
OFFSET(module_start, setup.module_start, 88);
OFFSET(module_end, setup.module_end, 96);
OFFSET(tried, setup.hooks_tried, 104);
OFFSET(declined, setup.hooks_declined, 112);
OFFSET(request, setup.request.number, 120);
OFFSET(answer, answer, 152);
OFFSET(program_hook, program_hook, 184);
OFFSET(hold, hold, 192);
OFFSET(loads, loads_in_progress, 200);
_Static_assert(sizeof((StoppedThread *)NULL)->calls == 4096, "the trampoline steps over them");

/* clang-format off */
__asm__(
    ".pushsection .rodata\n"
    ".macro routine name\n .globl \\name\n .hidden \\name\n \\name:\n .endm\n"
    /* Each routine that follows has the mailbox in rbx, and its coroutine in r12. */
    ".macro begin\n push %rbx\n push %r12\n push %r13\n"
    "    mov .Lconstants(%rip), %rbx\n mov %rdi, %r12\n .endm\n"
    ".macro end\n pop %r13\n pop %r12\n pop %rbx\n .endm\n"
    /* All registers but AMX's tiles, which no routine touches, and which need far more room. */
    ".macro choose_registers\n mov $0x800e7, %eax\n xor %edx, %edx\n .endm\n"
    ".balign 8\n"

    /* Saves what a signal would, makes the calls, and goes back. */
    "routine injected_start\n"
    "    pushfq\n"
    "    .irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, rbp\n push %\\name\n .endr\n"
    "    mov %rsp, %rbp\n"
    "    lea 96(%rsp), %rbx\n"
    "    sub $3072, %rsp\n"
    "    and $-64, %rsp\n"
    "    cld\n"
    "    lea 512(%rsp), %rdi\n" /* xsave needs its header to be clear. */
    "    mov $8, %ecx\n"
    "    xor %eax, %eax\n"
    "    rep stosq\n"
    "    choose_registers\n"
    "    xsave64 (%rsp)\n"
    "    fninit\n"
    "1:  mov 8(%rbx), %rdi\n"
    "    call *(%rbx)\n"
    "    add $16, %rbx\n"
    "    cmpq $0, (%rbx)\n"
    "    jne 1b\n"
    "    choose_registers\n"
    "    xrstor64 (%rsp)\n"
    "    mov %rbp, %rsp\n"
    "    .irp name, rbp, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n pop %\\name\n .endr\n"
    "    popfq\n"
    "    lea 4096(%rsp), %rsp\n"
    "    ret $128\n"

    /* Drops the trampoline's further calls, unless the hold has begun. */
    "routine injected_require_hold\n"
    "    mov .Lconstants(%rip), %rax\n"
    "    cmp .Lhold(%rax), %rdi\n"
    "    je 1f\n"
    "    movq $0, 16(%rbx)\n"
    "1:  ret\n"

    "routine injected_await_hold\n"
    "    mov %edi, %edx\n"
    "1:  mov $128, %esi\n" /* FUTEX_WAIT_PRIVATE, which returns at once if the word differs. */
    "    call .Lfutex\n"
    "    cmp (%rdi), %edx\n"
    "    je 1b\n"
    "    ret\n"

    "routine injected_end_hold\n"
    "    mov .Lconstants(%rip), %rax\n"
    "    movq $0, .Lhold(%rax)\n"
    "    mov $129, %esi\n" /* FUTEX_WAKE_PRIVATE */
    "    mov $0x7fffffff, %edx\n"
    ".Lfutex:\n"
    "    mov .Lconstants(%rip), %rdi\n"
    "    add $.Lhold, %rdi\n"
    "    xor %r10d, %r10d\n"
    "    mov $202, %eax\n"
    "    syscall\n"
    "    ret\n"

    /* A coroutine with no hook gets ours, for its next call or instruction. The program's own hook
     * is borrowed instead: it keeps its events, and the first of them comes to us too. */
    "routine injected_set_hook\n"
    "    begin\n"
    "    call *.Lget_hook(%rbx)\n"
    "    lea .Lhook(%rip), %rsi\n"
    "    test %rax, %rax\n"
    "    jz 2f\n"
    "    cmp %rax, %rsi\n"
    "    je 2f\n"
    "    lea .Lborrowed_hook(%rip), %r13\n"
    "    cmp %rax, %r13\n"
    "    je 3f\n"
    "    cmp .Lmodule_start(%rbx), %rax\n"
    "    jb 1f\n"
    "    cmp .Lmodule_end(%rbx), %rax\n"
    "    jb 3f\n"
    "1:  mov %rax, %rcx\n"
    "    xor %eax, %eax\n"
    "    lock cmpxchg %rcx, .Lprogram_hook(%rbx)\n"
    "    cmp .Lprogram_hook(%rbx), %rcx\n"
    "    je 4f\n"
    "    lock incq .Ldeclined(%rbx)\n"
    "    jmp 3f\n"
    "4:  call .Lswap_hook\n"
    "    jmp 3f\n"
    "2:  mov %r12, %rdi\n"
    "    mov $9, %edx\n" /* LUA_MASKCALL | LUA_MASKCOUNT */
    "    mov $1, %ecx\n"
    "    call *.Lset_hook(%rbx)\n"
    "3:  lock incq .Ltried(%rbx)\n"
    "    end\n"
    "    ret\n"

    /* Makes r13 the coroutine's hook, with the mask and the count that it has. */
    ".Lswap_hook:\n"
    "    push %rax\n"
    "    mov %r12, %rdi\n"
    "    call *.Lget_count(%rbx)\n"
    "    mov %eax, (%rsp)\n"
    "    mov %r12, %rdi\n"
    "    call *.Lget_mask(%rbx)\n"
    "    mov %eax, %edx\n"
    "    pop %rcx\n"
    "    mov %r13, %rsi\n"
    "    mov %r12, %rdi\n"
    "    jmp *.Lset_hook(%rbx)\n"

    /* If the debugger's hook is in front by now, this only passes the event on. */
    ".Lborrowed_hook:\n"
    "    push %rsi\n"
    "    push %rdi\n"
    "    begin\n"
    "    call *.Lget_hook(%rbx)\n"
    "    lea .Lborrowed_hook(%rip), %rcx\n"
    "    cmp %rax, %rcx\n"
    "    jne 1f\n"
    "    mov .Lprogram_hook(%rbx), %r13\n"
    "    call .Lswap_hook\n"
    "    mov %r12, %rdi\n"
    "    call .Lload\n"
    "1:  mov .Lprogram_hook(%rbx), %rax\n"
    "    end\n"
    "    pop %rdi\n"
    "    pop %rsi\n"
    "    jmp *%rax\n"

    "routine injected_hook\n"
    ".Lhook:\n"
    "    begin\n"
    "    xor %esi, %esi\n"
    "    xor %edx, %edx\n"
    "    xor %ecx, %ecx\n"
    "    call *.Lset_hook(%rbx)\n"
    "    mov %r12, %rdi\n"
    "    end\n"

    /* Loads the module if a client still wants it, and calls its entry point. It keeps errno. */
    "routine injected_load\n"
    ".Lload:\n"
    "    begin\n"
    "    sub $32, %rsp\n" /* A Dl_info. */
    "    lock incq .Lloads(%rbx)\n"
    "    call *.Lerrno(%rbx)\n"
    "    mov (%rax), %r13d\n"
    "    mov .Lentry(%rbx), %rax\n"
    "    test %rax, %rax\n"
    "    jnz 2f\n"
    "    cmpq $0, .Lrequest(%rbx)\n"
    "    je 4f\n"
    "    call .Lopen_module\n"
    "    test %rax, %rax\n"
    "    jnz 1f\n"
    /* A host may have loaded its Lua privately. Like any C module, ours needs to see it. */
    "    mov .Lset_hook(%rbx), %rdi\n"
    "    mov %rsp, %rsi\n"
    "    call *.Ldladdr(%rbx)\n"
    "    test %eax, %eax\n"
    "    jz 3f\n"
    "    mov (%rsp), %rdi\n"
    "    mov $0x106, %esi\n" /* RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL */
    "    call *.Ldlopen(%rbx)\n"
    "    call .Lopen_module\n"
    "    test %rax, %rax\n"
    "    jz 3f\n"
    "1:  mov %rax, %rdi\n"
    "    lea .Lentry_name(%rip), %rsi\n"
    "    call *.Ldlsym(%rbx)\n"
    "    test %rax, %rax\n"
    "    jz 3f\n"
    "    mov %rax, .Lentry(%rbx)\n"
    "2:  mov %r12, %rdi\n"
    "    lea .Lrequest(%rbx), %rsi\n"
    "    lea .Lanswer(%rbx), %rdx\n"
    "    call *%rax\n"
    "    jmp 4f\n"
    "3:  call *.Ldlerror(%rbx)\n"
    "    mov %rax, .Lload_error(%rbx)\n"
    "4:  call *.Lerrno(%rbx)\n"
    "    mov %r13d, (%rax)\n"
    "    lock decq .Lloads(%rbx)\n"
    "    add $32, %rsp\n"
    "    end\n"
    "    ret\n"

    ".Lopen_module:\n"
    "    lea .Lconstants+8(%rip), %rdi\n"
    "    mov $2, %esi\n" /* RTLD_NOW */
    "    jmp *.Ldlopen(%rbx)\n"

    ".Lentry_name: .asciz \"" INJECTION_ENTRY_NAME "\"\n"
    ".balign 8\n"
    "routine injected_end\n"
    ".Lconstants:\n"
    ".popsection\n");
