#include "net/transport/trust.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool bears_a_name(X509 *certificate, const char *names)
{
    char list[sizeof((scrutiny_t *)0)->names];
    snprintf(list, sizeof list, "%s", names);
    for (char *rest = list; rest;) {
        const char *name = words_cut(&rest, '|');
        if (*name && (X509_check_ip_asc(certificate, name, 0) == 1 ||
                      X509_check_host(certificate, name, 0, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS,
                                      NULL) == 1))
            return true;
    }
    return false;
}

/* OpenSSL's own check of names wants a host name and an address to match both, not either. */
static int verify(int valid, X509_STORE_CTX *store)
{
    const SSL *ssl = X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx());
    scrutiny_t *scrutiny = SSL_get_app_data(ssl);
    X509 *certificate = X509_STORE_CTX_get_current_cert(store);
    if (valid && X509_STORE_CTX_get_error_depth(store) == 0 && *scrutiny->names &&
        !bears_a_name(certificate, scrutiny->names)) {
        X509_STORE_CTX_set_error(store, X509_V_ERR_HOSTNAME_MISMATCH);
        valid = 0;
    }
    if (!valid && certificate)
        X509_NAME_oneline(X509_get_subject_name(certificate), scrutiny->subject.s,
                          sizeof scrutiny->subject.s);
    return valid;
}

static const char *first_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    return reason ? reason : "no reason given";
}

/* OpenSSL would otherwise ask on the terminal. */
static int refuse_passphrase(char *buffer, int size, int writing, void *asked)
{
    (void)buffer, (void)size, (void)writing;
    *(bool *)asked = true;
    return -1;
}

static weir_status_t check_file(const char *key, const char *path)
{
    if (!path)
        return fail(WEIR_INVALID, "TLS needs both tls_ca and tls_certificate, and %s is not set",
                    key);
    if (access(path, R_OK) == 0)
        return WEIR_OK;
    status_from_errno("cannot read %s='%s'", key, path);
    return WEIR_INVALID;
}

static weir_status_t load_key(SSL_CTX *context, const char *option, const char *path)
{
    bool asked = false;
    TRY(check_file(option, path));
    SSL_CTX_set_default_passwd_cb(context, refuse_passphrase);
    SSL_CTX_set_default_passwd_cb_userdata(context, &asked);
    bool loaded = SSL_CTX_use_PrivateKey_file(context, path, SSL_FILETYPE_PEM) == 1;
    SSL_CTX_set_default_passwd_cb(context, NULL);
    SSL_CTX_set_default_passwd_cb_userdata(context, NULL);
    if (loaded)
        return WEIR_OK;
    if (asked)
        return fail(WEIR_INVALID, "%s='%s' has a passphrase; remove that with `openssl pkey`",
                    option, path);
    return fail(WEIR_INVALID, "%s='%s' holds no private key in PEM form; set tls_key to one",
                option, path);
}

static weir_status_t load_files(SSL_CTX *context, const weir_endpoint_options_t *options)
{
    const char *certificate = options->tls_certificate;
    const char *key = options->tls_key ? options->tls_key : certificate;
    TRY(check_file("tls_ca", options->tls_ca));
    TRY(check_file("tls_certificate", certificate));
    if (SSL_CTX_load_verify_file(context, options->tls_ca) != 1)
        return fail(WEIR_INVALID, "tls_ca='%s' holds no certificate in PEM form (%s)",
                    options->tls_ca, first_reason());
    /* The key goes first, so that one that does not fit is told apart from one that is unreadable.
     */
    TRY(load_key(context, options->tls_key ? "tls_key" : "tls_certificate", key));
    if (SSL_CTX_use_certificate_chain_file(context, certificate) != 1)
        return fail(WEIR_INVALID,
                    "tls_certificate='%s' holds no usable certificate in PEM form (%s)",
                    certificate, first_reason());
    if (SSL_CTX_check_private_key(context) != 1)
        return fail(WEIR_INVALID, "the key in '%s' does not belong to tls_certificate='%s'", key,
                    certificate);
    return WEIR_OK;
}

weir_status_t trust_load(const weir_endpoint_options_t *options, SSL_CTX **context)
{
    ERR_clear_error();
    *context = SSL_CTX_new(TLS_method());
    if (!*context || !SSL_CTX_set_min_proto_version(*context, TLS1_3_VERSION))
        return fail(WEIR_UNSUPPORTED, "OpenSSL offers no TLS 1.3 (%s)", first_reason());
    SSL_CTX_set_verify(*context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, verify);
    /* With no session to resume, every connection is checked in full. */
    SSL_CTX_set_num_tickets(*context, 0);
    SSL_CTX_set_session_cache_mode(*context, SSL_SESS_CACHE_OFF);
    weir_status_t status = load_files(*context, options);
    ERR_clear_error();
    return status;
}

static weir_status_t explain_verdict(long verdict, const scrutiny_t *scrutiny)
{
    const char *subject = scrutiny->subject.s;
    const char *detail = X509_verify_cert_error_string(verdict);
    switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
        return fail(WEIR_DENIED,
                    "its TLS certificate (%s) does not bear the name '%.200s'; if it is the right "
                    "peer, set tls_name to a name that it does bear",
                    subject, scrutiny->names);
    case X509_V_ERR_CERT_HAS_EXPIRED:
        return fail(WEIR_DENIED, "its TLS certificate (%s) has expired; renew that", subject);
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE:
        return fail(WEIR_DENIED,
                    "its TLS certificate (%s) is not signed by an authority in tls_ca (%s)",
                    subject, detail);
    default:
        return fail(WEIR_DENIED, "its TLS certificate (%s) is refused: %s", subject, detail);
    }
}

static weir_status_t explain_error(const scrutiny_t *scrutiny)
{
    switch (ERR_GET_REASON(ERR_peek_error())) {
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_TLSV1_ALERT_DECRYPT_ERROR:
        return fail(WEIR_DENIED, "it refused this side's TLS certificate, which is not signed by "
                                 "an authority in its tls_ca");
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
        return fail(WEIR_DENIED, "it refused this side's TLS certificate, which has expired");
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
        return fail(WEIR_DENIED, "it refused this side's TLS certificate, which does not bear the "
                                 "name that it expects (see its tls_name), or is not valid yet");
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
        return fail(WEIR_DENIED, "it refused this side's TLS certificate, whose key usage does not "
                                 "allow this; give it both serverAuth and clientAuth");
    default:
        return fail(scrutiny ? WEIR_DENIED : WEIR_CORRUPT, "TLS failed: %s", first_reason());
    }
}

weir_status_t trust_explain(const SSL *ssl, const scrutiny_t *scrutiny)
{
    long verdict = SSL_get_verify_result(ssl);
    return scrutiny && verdict != X509_V_OK ? explain_verdict(verdict, scrutiny)
                                            : explain_error(scrutiny);
}
