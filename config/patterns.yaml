# What `advise` looks for in each changed file of code. A pattern fires when its measure reaches
# `threshold`; judgments and outcomes then tune it for each repository.
- id: untested_logic
  measure: untested_lines
  threshold: 30
  category: tests
  severity: medium
  reason: lines of code change, and no test does
- id: long_function
  measure: longest_function
  threshold: 80
  category: architecture
  severity: medium
  reason: lines in one changed function
- id: dense_branching
  measure: added_lines_with
  words: [if, elif, elsif, case, when, match, unless]
  threshold: 12
  category: correctness
  severity: medium
  reason: new branches, each with edge cases of its own
- id: removed_guard
  measure: lost_lines_with
  words: [assert, raise, throw, ensure, require, validate]
  threshold: 2
  category: correctness
  severity: high
  reason: more guards are removed than added
- id: error_handling
  measure: added_lines_with
  words: [catch, except, rescue, recover, unwrap]
  threshold: 3
  category: correctness
  severity: medium
  reason: new places that catch an error or assume there is none
- id: concurrency
  measure: added_lines_with
  words: [lock, mutex, thread, spawn, atomic, synchronized, semaphore, chan]
  threshold: 3
  category: correctness
  severity: high
  reason: new lines that use threads or locks
- id: many_loops
  measure: added_lines_with
  words: [for, while, foreach, loop]
  threshold: 6
  category: performance
  severity: medium
  reason: new loops
- id: sensitive_code
  measure: sensitive_lines
  threshold: 20
  category: security
  severity: high
  reason: changed lines in authentication, payments, data access or a security boundary
