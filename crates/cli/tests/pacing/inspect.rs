use serde_json::Value;

use crate::program::run;

const HEAD: &str = "HTTP/2 429 \r\nx-ratelimit-limit: 60\r\nx-ratelimit-remaining: 0\r\nretry-after: 7\r\n\r\n";

#[test]
fn prints_each_dialect_as_json() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../../pacer/tests/pacer/dialects.json")).unwrap();
    for case in cases {
        let line = |pair: &Value| format!("{}: {}\r\n", pair[0].as_str().unwrap(), pair[1].as_str().unwrap());
        let headers: String = case["headers"].as_array().unwrap().iter().map(line).collect();
        let input = format!("HTTP/1.1 {} Reason\r\n{headers}\r\n{{}}", case["status"]);
        let run = run(&["inspect", "--json", "--at", case["now"].as_str().unwrap()], input);
        assert_eq!(serde_json::from_str::<Value>(&run.stdout).unwrap(), case["expect"], "{}", case["name"]);
    }
}

#[test]
fn reads_a_response_however_it_was_saved() {
    let utf16 = format!("\u{feff}{HEAD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let marked: String = HEAD.lines().map(|line| format!("< {line}\n")).collect();
    let forms: [Vec<u8>; 11] = [
        HEAD.trim_end().replace('\r', "").into(),
        format!("\u{feff}{HEAD}").into(),
        utf16,
        format!("\n  {}", HEAD.replace('\n', "\n  ")).into(),
        HEAD.split_once('\n').unwrap().1.into(),
        format!("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 302 Found\r\nretry-after: 99\r\n\r\n{HEAD}").into(),
        format!("* Connected\n> GET / HTTP/2\n>\n{marked}body").into(),
        format!("> GET / HTTP/2\n>\n\r  0   0 --:--:--  0\r  0   0 --:--:--  0{marked}").into(),
        format!("  % Total\n\r  0   0 --:--:--  0\r100   2 --:--:--  9\n{HEAD}").into(),
        format!("{HEAD}retry-after: 99\r\n\r\nHTTP/1.1 200 OK\r\n").into(),
        [HEAD.as_bytes(), &vec![0xff; 3 << 20]].concat(),
    ];
    for (number, form) in forms.iter().enumerate() {
        let expected = "{\"limit\":60,\"remaining\":0,\"reset_after_s\":null,\"retry_after_s\":7}\n";
        assert_eq!(run(&["inspect", "--json"], form).stdout, expected, "form {number}");
    }
}

#[test]
fn explains_the_headers_in_words() {
    let text = run(&["inspect"], HEAD).stdout;
    for phrase in ["x-ratelimit-remaining", "how much is left", "0 of 60 left", "a wait of 7 s"] {
        assert!(text.contains(phrase), "{text}");
    }
}

#[test]
fn lists_a_vendors_headers_only_when_they_were_read() {
    let text = run(&["inspect"], "X-Acme-Limit: 30\nX-Acme-Remaining: 2\nX-Acme-Reset: 4\nX-Limit: 25").stdout;
    assert!(text.contains("x-acme-remaining") && !text.contains("x-limit"), "{text}");
}

#[test]
fn a_body_without_headers_is_an_error() {
    for input in ["", "{\"ok\": true}"] {
        let run = run(&["inspect"], input);
        assert!(!run.success && run.stderr.contains("curl -i"), "{}", run.stderr);
    }
}
