# Applied only to AI-written changes. A comment in a handler shows that it is empty on purpose.
rules:
  - id: swallowed-error
    severity: medium
    category: correctness
    title: Every error is swallowed
    rationale: The handler catches all failures and neither reports nor passes them on, so the caller sees success.
    fix: Catch only the error that is expected, and log or raise the rest.
    match:
      - languages: [python]
        keywords: [except]
        rule:
          kind: except_clause
          regex: '^except( +(Base)?Exception( +as +[a-z_]+)?)? *:[ \t\r\n]*(pass|\.\.\.|continue|return( None| \[\]| \{\})?)$'
          not:
            any:
              - inside: {stopBy: end, kind: function_definition, has: {field: name, regex: '^(__del__|_*close)$'}}
              # Probing for a module and cleaning up are allowed to fail.
              - inside: &may-fail
                  has: {field: body, regex: '^(import|from) |(?i-u:\b(require|import|unlink|rm|rmtree|remove|mkdir|close|kill|destroy|stat|access)(Sync)?\()|(local|session)Storage'}
      - languages: [javascript, typescript]
        keywords: [catch]
        rule:
          kind: catch_clause
          has: {field: body, regex: &empty '^\{[ \t\r\n]*\}$'}
          not: {any: [{inside: *may-fail}, {has: {kind: comment}}, {precedes: {kind: comment}}]}
      - languages: [javascript, typescript]
        keywords: [.catch]
        rule:
          kind: call_expression
          regex: '\.catch\(\([a-z_]*\) => \{ *\}\)$'
          # On a promise that is kept elsewhere, this only silences the warning of an unhandled rejection.
          has: {field: function, has: {field: object, kind: call_expression}}
          not: {regex: '(?-u:\b(unlink|rm|mkdir|close|cancel|destroy)\()'}
      - languages: [java]
        keywords: [catch]
        rule:
          kind: catch_clause
          regex: '^catch *\((final )?(Exception|Throwable|RuntimeException) '
          has: {field: body, regex: *empty}
          not: {regex: 'ignore|expected|unused'}
      - languages: [cpp]
        keywords: [catch]
        rule: {kind: catch_clause, regex: '^catch *\((\.\.\.|.*std::exception)', has: {field: body, regex: *empty}}
      - languages: [go]
        keywords: [err != nil]
        rule: {kind: if_statement, regex: 'err != nil \{[ \t\r\n]*\}$'}
      - languages: [rust]
        keywords: [if let err]
        rule: {kind: if_expression, regex: '^if let Err\(', has: {field: consequence, regex: *empty}, not: {has: {kind: else_clause}}}
      - languages: [ruby]
        keywords: [rescue]
        rule:
          kind: rescue
          regex: '^rescue( +(StandardError|Exception))?( *=> *[a-z_]+)?[ \t\r\n]*(nil)?[ \t\r\n]*$'
          not: {precedes: {kind: comment}}

  - id: query-in-loop
    severity: medium
    category: performance
    title: A database query runs once for each item of a loop (N+1)
    rationale: The number of round trips grows with the data.
    fix: Fetch all the rows in one query before the loop.
    match:
      - languages: [python]
        keywords: [.execute, .objects., .query, .fetch, .find]
        rule:
          kind: call
          any:
            - has: {field: function, regex: '\.objects\.(get|filter)$|session\.query$|\.find_one$'}
            - regex: &select '^[A-Za-z_.]+\.(?i-u:execute|query|fetch|get|select)[A-Za-z]*\([ \t\r\n]*(ctx, )?f?["''`]+[ \t\r\n]*(?i-u:select) (?s:.*)(?i-u:\sfrom\s)'
          inside:
            stopBy: {kind: function_definition}
            any:
              - {kind: block, inside: {kind: for_statement, not: {has: {field: right, regex: '^(range\(|[\[(])|batch|chunk'}}}}
              - {kind: list_comprehension, has: {field: body, regex: 'objects\.|query|execute|find_one'}}
      - languages: [javascript, typescript]
        keywords: [.query, .find, .execute]
        rule:
          kind: call_expression
          any:
            - has: {field: function, regex: '\.(findOne|findById|findByPk|findUnique|findFirst|findMany)$'}
            - regex: *select
          inside: {stopBy: end, kind: statement_block, inside: {kind: for_in_statement}}
      - languages: [go]
        keywords: [.query, .get(]
        rule:
          kind: call_expression
          regex: *select
          inside: {stopBy: end, kind: block, inside: {kind: for_statement, has: {kind: range_clause}}}
      - languages: [java]
        keywords: [findby, query]
        rule:
          kind: method_invocation
          any: [{regex: '^[a-zA-Z]*([rR]epository|[rR]epo|[dD]ao)\.findBy[A-Za-z]*\([^()]*(\(\))?\)$'}, {regex: *select}]
          inside: {stopBy: end, kind: block, inside: {kind: enhanced_for_statement}}
      - languages: [ruby]
        keywords: [.find, .where]
        rule:
          kind: call
          regex: '^[A-Z][a-z][A-Za-z]*\.(find|find_by|where)\([^()]*\)$'
          inside: {stopBy: end, kind: call, has: {field: method, regex: '^(each|map)$'}, not: {has: {field: receiver, regex: '\.(find|where)'}}}

  - id: type-escape
    severity: low
    category: correctness
    title: A blanket escape from the type checker
    rationale: The checker no longer sees mistakes in this value, or in what is derived from it.
    fix: Give the value its real type, or narrow it with a check.
    match:
      - languages: [typescript]
        keywords: [as any, as unknown as, "@ts-"]
        rule:
          any:
            - {kind: as_expression, regex: ' as (any$|unknown as )'}
            - {kind: comment, regex: '^// *@ts-(ignore|nocheck) *$'}
      - languages: [python]
        keywords: ["type: ignore", "cast(any"]
        rule:
          any:
            - {kind: comment, regex: '^# *type: ignore *$'}
            - {kind: call, regex: '^(typing\.)?cast\(Any,'}
      - languages: [java]
        keywords: [suppresswarnings]
        rule: {kind: annotation, regex: '^@SuppressWarnings\("all"\)'}
      - languages: [rust]
        keywords: [allow(]
        rule: {kind: inner_attribute_item, regex: 'allow\((warnings|unused|clippy::all)\)'}
