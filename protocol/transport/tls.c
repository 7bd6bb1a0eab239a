#include "transport/tls.h"

#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <string.h>
#include <uv.h>

#include "transport/token.h"

/* clang-format off */
#define OPENSSL_FUNCTIONS(EACH) \
    EACH(BIO_ctrl_pending) EACH(BIO_new) EACH(BIO_read) EACH(BIO_s_mem) EACH(BIO_write) \
    EACH(ERR_clear_error) EACH(ERR_peek_error) EACH(ERR_reason_error_string) \
    EACH(OPENSSL_init_ssl) EACH(SHA256) EACH(TLS_method) EACH(SSL_CIPHER_find) \
    EACH(SSL_CTX_get_options) EACH(SSL_CTX_set_options) EACH(SSL_CTX_set_cipher_list) \
    EACH(SSL_CTX_set_psk_server_callback) EACH(SSL_ctrl) \
    EACH(SSL_CTX_ctrl) EACH(SSL_CTX_new) EACH(SSL_CTX_set_ciphersuites) \
    EACH(SSL_CTX_set_num_tickets) EACH(SSL_CTX_set_psk_find_session_callback) \
    EACH(SSL_CTX_set_psk_use_session_callback) EACH(SSL_SESSION_free) EACH(SSL_SESSION_new) \
    EACH(SSL_SESSION_set1_master_key) EACH(SSL_SESSION_set_cipher) \
    EACH(SSL_SESSION_set_protocol_version) EACH(SSL_do_handshake) EACH(SSL_free) \
    EACH(SSL_get_error) EACH(SSL_get_ex_data) EACH(SSL_get_rbio) EACH(SSL_get_wbio) \
    EACH(SSL_new) EACH(SSL_read) EACH(SSL_session_reused) \
    EACH(SSL_set_accept_state) EACH(SSL_set_bio) EACH(SSL_set_connect_state) \
    EACH(SSL_set_ex_data) EACH(SSL_write) EACH(OPENSSL_cleanse)
/* clang-format on */

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    OPENSSL_FUNCTIONS(DECLARE)
#undef DECLARE
} openssl;

static SSL_CTX *shared_context;

static const char library_name[] = "libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION);
static const unsigned char identity[] = {'m', 'o', 'o', 'n', 's', 't', 'e', 'p'};

/* A pre-shared key is tied to one hash, so there is one suite: its name, and its number. */
static const char suite_name[] = "TLS_AES_128_GCM_SHA256";
static const unsigned char suite_number[] = {0x13, 0x01};

/* Desktop VS Code's TLS library takes a pre-shared key only in TLS 1.2. So a server also admits
 * this one suite of that version, which is forward secret too. */
static const char older_suite_name[] = "ECDHE-PSK-CHACHA20-POLY1305";

struct Tls {
    SSL *ssl;
    bool is_server;
    bool is_established;
    unsigned char key[SHA256_DIGEST_LENGTH];
};

static SSL_SESSION *make_session(SSL *ssl) {
    const Tls *tls = openssl.SSL_get_ex_data(ssl, 0);
    SSL_SESSION *session = openssl.SSL_SESSION_new();
    if (session && openssl.SSL_SESSION_set1_master_key(session, tls->key, sizeof tls->key) &&
        openssl.SSL_SESSION_set_cipher(session, openssl.SSL_CIPHER_find(ssl, suite_number)) &&
        openssl.SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION)) {
        return session;
    }
    openssl.SSL_SESSION_free(session);
    return NULL;
}

static int offer_key(SSL *ssl, const EVP_MD *digest, const unsigned char **name,
                     size_t *name_length, SSL_SESSION **session) {
    (void)digest;
    *name = identity;
    *name_length = sizeof identity;
    *session = make_session(ssl);
    return *session != NULL;
}

static bool is_our_identity(const void *name, size_t length) {
    return length == sizeof identity && memcmp(name, identity, length) == 0;
}

/* With no session the handshake needs a certificate, and the server has none. */
static int find_key(SSL *ssl, const unsigned char *name, size_t name_length,
                    SSL_SESSION **session) {
    *session = is_our_identity(name, name_length) ? make_session(ssl) : NULL;
    return 1;
}

static unsigned find_older_key(SSL *ssl, const char *name, unsigned char *key, unsigned capacity) {
    const Tls *tls = openssl.SSL_get_ex_data(ssl, 0);
    if (!name || !is_our_identity(name, strlen(name)) || capacity < sizeof tls->key) {
        return 0;
    }
    memcpy(key, tls->key, sizeof tls->key);
    return sizeof tls->key;
}

#ifdef MOONSTEP_BUNDLED
static bool load_functions(void) {
#define LOAD(name) openssl.name = name;
    OPENSSL_FUNCTIONS(LOAD)
#undef LOAD
    return true;
}
#else
static bool load_functions(void) {
    static uv_lib_t library;
    bool is_loaded = uv_dlopen(library_name, &library) == 0;
#define LOAD(name) is_loaded = is_loaded && uv_dlsym(&library, #name, (void **)&openssl.name) == 0;
    OPENSSL_FUNCTIONS(LOAD)
#undef LOAD
    return is_loaded;
}
#endif

static void make_context(void) {
    /* OpenSSL's own clean-up at exit would pull its state from under a running thread. */
    if (!load_functions() || !openssl.OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL)) {
        return;
    }
    SSL_CTX *context = openssl.SSL_CTX_new(openssl.TLS_method());
    if (context && openssl.SSL_CTX_set_ciphersuites(context, suite_name) &&
        openssl.SSL_CTX_set_num_tickets(context, 0)) {
        /* A resumed session would admit a client without the token. */
        openssl.SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
        openssl.SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
        /* A system's policy may forbid the older suite. Then only TLS 1.3 has a key. */
        if (openssl.SSL_CTX_set_cipher_list(context, older_suite_name)) {
            openssl.SSL_CTX_set_psk_server_callback(context, find_older_key);
        }
        openssl.SSL_CTX_set_psk_use_session_callback(context, offer_key);
        openssl.SSL_CTX_set_psk_find_session_callback(context, find_key);
        shared_context = context;
    }
}

/* The system's configuration has been applied to the context. */
static bool is_version_allowed(void) {
    long highest = openssl.SSL_CTX_get_max_proto_version(shared_context);
    return (highest == 0 || highest >= TLS1_3_VERSION) &&
           !(openssl.SSL_CTX_get_options(shared_context) & SSL_OP_NO_TLSv1_3);
}

bool tls_prepare(Text *error) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, make_context);
    if (!shared_context) {
        text_format(error, "a token needs OpenSSL, and %s could not be loaded", library_name);
        return false;
    }
    if (!is_version_allowed()) {
        text_append_string(error, "a token needs TLS 1.3, which OpenSSL's configuration forbids: "
                                  "see MaxProtocol and Protocol in openssl.cnf");
        return false;
    }
    return true;
}

bool tls_starts_with(char byte) {
    return byte == SSL3_RT_HANDSHAKE || byte == SSL3_RT_ALERT;
}

static bool attach_buffers(SSL *ssl) {
    BIO *input = openssl.BIO_new(openssl.BIO_s_mem());
    BIO *output = openssl.BIO_new(openssl.BIO_s_mem());
    openssl.SSL_set_bio(ssl, input, output);
    return input && output;
}

Tls *tls_create(const char *token, bool is_server, Text *error) {
    if (!token_check(token, error) || !tls_prepare(error)) {
        return NULL;
    }
    Tls *tls = calloc(1, sizeof *tls);
    if (!tls || !(tls->ssl = openssl.SSL_new(shared_context)) || !attach_buffers(tls->ssl) ||
        !openssl.SSL_set_ex_data(tls->ssl, 0, tls) ||
        !(is_server || openssl.SSL_set_min_proto_version(tls->ssl, TLS1_3_VERSION)) ||
        !openssl.SHA256((const unsigned char *)token, strlen(token), tls->key)) {
        text_append_string(error, "there is no memory for TLS");
        tls_destroy(tls);
        return NULL;
    }
    tls->is_server = is_server;
    if (is_server) {
        openssl.SSL_set_accept_state(tls->ssl);
    } else {
        openssl.SSL_set_connect_state(tls->ssl);
        openssl.SSL_do_handshake(tls->ssl);
    }
    return tls;
}

void tls_destroy(Tls *tls) {
    if (tls) {
        openssl.SSL_free(tls->ssl);
        openssl.OPENSSL_cleanse(tls->key, sizeof tls->key);
        free(tls);
    }
}

bool tls_is_established(const Tls *tls) {
    return tls->is_established;
}

/* A server sees a bad binder, or in TLS 1.2 a bad record. Which alert it then sends depends on its
 * version of OpenSSL. */
static bool means_wrong_token(int reason) {
    return reason == SSL_R_BINDER_DOES_NOT_VERIFY || reason == SSL_R_TLSV1_ALERT_DECRYPT_ERROR ||
           reason == SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER ||
           reason == SSL_R_DECRYPTION_FAILED_OR_BAD_RECORD_MAC;
}

/* Whether a call that gave `result` has only run out of input. */
static bool check_result(const Tls *tls, int result, Text *error) {
    int status = openssl.SSL_get_error(tls->ssl, result);
    if (status == SSL_ERROR_WANT_READ) {
        return true;
    }
    unsigned long code = openssl.ERR_peek_error();
    const char *cause = openssl.ERR_reason_error_string(code);
    if (!tls->is_established && means_wrong_token(ERR_GET_REASON(code))) {
        text_append_string(error, "wrong token: the client's and the server's differ");
    } else if (status != SSL_ERROR_ZERO_RETURN) {
        text_format(error, "TLS failed: %s", cause ? cause : "unknown cause");
    }
    openssl.ERR_clear_error();
    return false;
}

static bool decrypt(Tls *tls, Text *plain, Text *error) {
    char record[SSL3_RT_MAX_PLAIN_LENGTH];
    int length = 0;
    while ((length = openssl.SSL_read(tls->ssl, record, sizeof record)) > 0) {
        text_append(plain, record, (size_t)length);
    }
    return check_result(tls, length, error);
}

bool tls_receive(Tls *tls, const char *bytes, size_t length, Text *plain, Text *error) {
    openssl.ERR_clear_error();
    if (openssl.BIO_write(openssl.SSL_get_rbio(tls->ssl), bytes, (int)length) != (int)length) {
        text_append_string(error, "there is no memory for TLS");
        return false;
    }
    if (!tls->is_established) {
        int result = openssl.SSL_do_handshake(tls->ssl);
        if (result != 1) {
            return check_result(tls, result, error);
        }
        /* A server can ignore the key and show a certificate, which proves nothing here. */
        if (!tls->is_server && !openssl.SSL_session_reused(tls->ssl)) {
            text_append_string(error, "the peer did not prove that it holds the token");
            return false;
        }
        tls->is_established = true;
    }
    return decrypt(tls, plain, error);
}

/* One record at a time, so that OpenSSL's buffer stays small. */
void tls_send(Tls *tls, const Text *plain, Text *wire) {
    for (size_t offset = 0; offset < plain->length; offset += SSL3_RT_MAX_PLAIN_LENGTH) {
        size_t remaining = plain->length - offset;
        int length =
            remaining < SSL3_RT_MAX_PLAIN_LENGTH ? (int)remaining : SSL3_RT_MAX_PLAIN_LENGTH;
        if (openssl.SSL_write(tls->ssl, plain->bytes + offset, length) != length) {
            wire->failed = true;
            return;
        }
        tls_take_output(tls, wire);
    }
}

void tls_take_output(Tls *tls, Text *wire) {
    BIO *output = openssl.SSL_get_wbio(tls->ssl);
    size_t length = openssl.BIO_ctrl_pending(output);
    char *bytes = length > 0 ? text_extend(wire, length) : NULL;
    if (bytes) {
        openssl.BIO_read(output, bytes, (int)length);
    }
}
