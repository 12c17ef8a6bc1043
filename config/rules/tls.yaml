# Under a condition, or in a function named for it, turning verification off is an option that
# somebody chose, and is left alone.
rules:
  - id: tls-disabled
    severity: high
    category: security
    title: TLS certificate verification is disabled
    rationale: Any certificate is accepted, so whoever is on the network path can read and alter the traffic.
    fix: Keep verification on. For a private authority, trust its certificate.
    match:
      - languages: [python]
        keywords: [verify, cert_none, check_hostname, unverified]
        rule:
          any:
            - kind: keyword_argument
              regex: '^verify(_ssl|_certs)? *= *False$'
              inside:
                kind: argument_list
                inside: {kind: call, has: {field: function, regex: '(get|post|put|patch|delete|head|request|send|stream|[cC]lient|Session|Connector|search)$'}}
            - {kind: keyword_argument, regex: '^cert_reqs *= *(ssl\.|["''])?CERT_NONE["'']?$'}
            - {kind: assignment, regex: '\.verify(_mode)? *= *(False|(ssl\.)?CERT_NONE)$'}
            - {kind: attribute, regex: '^ssl\._create_unverified_context$'}
          not: &optional
            inside:
              stopBy: end
              any:
                - {kind: if_statement, has: {field: condition, regex: &switch '(?i-u:verif|secure|ssl|tls|cert|valid|trust|strict|unauthori)'}}
                - has: {field: name, regex: '(?i-u:no_?verif|unverified|insecure)'}
      - languages: [javascript, typescript]
        keywords: [unauthorized, strictssl]
        rule:
          any:
            - {kind: pair, regex: '^["'']?(rejectUnauthorized|strictSSL)["'']? *: *false$'}
            - {kind: assignment_expression, regex: '(\.rejectUnauthorized *= *false|NODE_TLS_REJECT_UNAUTHORIZED["''\]]* *= *["'']?0["'']?)$'}
          not: {any: [*optional, {inside: {stopBy: end, any: [{kind: switch_case}, {kind: ternary_expression}, {kind: pair, has: {field: key, regex: '(?i-u:insecure|allow)'}}]}}]}
      - languages: [go]
        keywords: [insecureskipverify]
        rule:
          any: [{kind: keyed_element}, {kind: assignment_statement}]
          regex: '^[A-Za-z.]*InsecureSkipVerify *[:=] *true$'
          not: *optional
      - languages: [rust]
        keywords: [danger_accept]
        rule:
          kind: call_expression
          regex: '\.danger_accept_invalid_(certs|hostnames)\(true\)$'
          not: {inside: {stopBy: end, kind: if_expression, has: {field: condition, regex: *switch}}}
      - languages: [java]
        keywords: [verifier, trustall, insecuretrust]
        rule:
          any: [{kind: method_invocation}, {kind: object_creation_expression}]
          has:
            field: arguments
            has: {regex: '^(new )?([A-Za-z]+\.)?(NoopHostnameVerifier|TrustAllStrategy|InsecureTrustManagerFactory|ALLOW_ALL_HOSTNAME_VERIFIER)'}
          not: *optional
      - languages: [java]
        keywords: [hostnameverifier]
        rule:
          kind: method_invocation
          regex: '[hH]ostnameVerifier\(\([^)]*\) *-> *true\)$'
          not: *optional
      - languages: [ruby]
        keywords: [verify_none]
        rule:
          any: [{kind: assignment}, {kind: pair}]
          regex: '(=|=>|:) *OpenSSL::SSL::VERIFY_NONE$'
          not: {inside: {stopBy: end, any: [{kind: if}, {kind: unless}, {kind: if_modifier}, {kind: unless_modifier}]}}
      - languages: [c, cpp]
        keywords: [ssl_verify]
        rule:
          kind: call_expression
          regex: '^curl_easy_setopt\(.*CURLOPT_SSL_VERIFY(PEER|HOST), *(0L?|false)\)'
          not: *optional
