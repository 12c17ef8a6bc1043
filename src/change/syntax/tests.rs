use super::*;

#[test]
fn outlines_every_language() {
    let samples = [
        (
            "a.rs",
            "struct Cart;\nimpl Cart {\n    fn total(&self) -> u32 {\n        assert!(self.sum());\n    }\n}\n",
            "fn total(&self) -> u32",
        ),
        ("a.py", "class Cart:\n\n    def total(self):\n        return self.sum(\n        )\n", "def total(self)"),
        ("a.js", "class Cart {}\n\nconst total = (a) => {\n  return a.sum();\n};\n", "total = (a) =>"),
        (
            "a.tsx",
            "interface Cart {}\n\nfunction total(a: Cart) {\n  return <b>{sum(a)}</b>;\n}\n",
            "function total(a: Cart)",
        ),
        (
            "a.go",
            "package a\ntype Cart struct{}\nfunc (c Cart) total() int {\n\treturn c.sum()\n}\n",
            "func (c Cart) total() int",
        ),
        ("A.java", "class Cart {\n\n  int total() {\n    return this.sum();\n  }\n}\n", "int total()"),
        ("a.c", "struct Cart { int n; };\n\nint *total(void) {\n  return sum();\n}\n", "int *total(void)"),
        (
            "a.h",
            "class Cart { public: int n; };\n\nint& Cart::total() {\n  return a::sum<int>();\n}\n",
            "int& Cart::total()",
        ),
        ("a.rb", "class Cart\n\n  def total(a)\n    a.sum\n  end\nend\n", "def total(a)"),
    ];
    for (path, text, signature) in samples {
        let Outline { definitions, references } = outline(path, text).unwrap();
        let total = Definition {
            name: "total".into(),
            first_line: 3,
            last_line: 5,
            signature: signature.into(),
            is_function: true,
        };
        assert_eq!((definitions[0].name.as_str(), definitions[0].is_function), ("Cart", false), "{path}");
        assert_eq!(definitions[1..], [total], "{path}");
        assert!(references.contains(&("sum".into(), 4)), "{path}: {references:?}");
    }
    assert_eq!(outline("a.kt", "fun main() {}"), None);
}

#[test]
fn reformatting_is_the_same_syntax() {
    for (path, old, new) in [
        ("a.py", "f(a,b)  # why\n", "f(\n    a,\n    b,\n)  # why\n"),
        ("a.py", "if a:\n  b()\n", "if a:\r\n    b()\r\n"),
        ("a.rs", "fn f(){g(1,2);}", "fn f() {\n    g(1, 2);\n}\n"),
        ("a.go", "package a\nfunc f() { g() }\n", "package a\n\nfunc f() {\n\tg()\n}\n"),
    ] {
        assert!(same_syntax(path, old, new), "{new}");
    }
}

#[test]
fn white_space_and_commas_that_carry_meaning_are_not_layout() {
    for (path, old, new) in [
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
        ("a.py", "x = 'a b\\n'\n", "x = 'a  b\\n'\n"),
        ("a.py", "x = (a)\n", "x = (a,)\n"),
        ("a.py", "x[a]\n", "x[a,]\n"),
        ("a.js", "function f() { return a }", "function f() { return\na }"),
        ("a.js", "x = [a,]", "x = [a,,]"),
        ("a.c", "#define A(x) x\n", "#define A (x) x\n"),
        ("a.rb", "x = %w[a b]\n", "x = %w[ab]\n"),
        ("a.rs", "// a\nfn f() {}", "// b\nfn f() {}"),
        ("a.rs", "fn f( {", "fn f(  {"),
        ("a.yaml", "a: 1", "a:  1"),
    ] {
        assert!(!same_syntax(path, old, new), "{new}");
    }
}

#[test]
fn layers_agree_with_and_without_a_grammar() {
    let text = "a = \"é # x\"  # it's\nb = 'q'\n";
    let parsed = Parsed::new("a.py", text).unwrap();
    for layers in [Layers::from_tree(&parsed, text), Layers::from_text("a.py", text)] {
        assert_eq!(layers.code.line(1).unwrap().trim_end(), "a = \"      \"");
        assert_eq!(layers.code.line(2), Some("b = ' '"));
        assert_eq!(layers.comments.line(1).unwrap().trim(), "# it's");
    }
}

#[test]
fn extreme_nesting_is_survived() {
    let text = format!("x = {}1{}\n", "f(".repeat(20_000), ")".repeat(20_000));
    assert_eq!(outline("a.js", &text).unwrap().references[0], ("f".into(), 1));
    assert!(same_syntax("a.js", &text, &text.replace('=', " = ")));
}
