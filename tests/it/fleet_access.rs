//! Signing in to NATS, TLS, and versions that do not match.

use async_nats::jetstream::stream;
use nkeys::KeyPairType::{Account, Operator, User};

use crate::support::daemon::{Daemon, TOKEN, eventually, patch};
use crate::support::fleet::{Nats, Reviewer, approved, log, start_worker, worker};
use crate::support::nkeys::Key;
use crate::support::{Ran, World};

const SECRET: &str = "s3cret/with@marks";

fn refused(world: &World, args: &[&str]) -> Ran {
    let ran: Ran = worker(world, "refused", args).output().unwrap().into();
    assert!(!ran.stderr.contains("s3cret"), "{ran:#?}");
    ran
}

/// A daemon and a worker that are both given `args` review a patch.
fn review_with(world: &World, args: &[&str], login: &str) {
    let variables = [("TRIBUNAL_TOKEN", TOKEN), ("TRIBUNAL_NATS_LOGIN", login), ("TRIBUNAL_LOG", "trace")];
    let daemon = Daemon::start_as(world, args, &variables);
    let _worker = start_worker(world, "w", worker(world, "w", args).envs(variables));
    approved(&daemon, &daemon.submit(&patch("f")));
    let doctor = world.command(&[&["doctor"], args].concat()).envs(variables).output().unwrap();
    let shown = [log(world, "daemon"), log(world, "w"), daemon.call("GET /v1/status").text, Ran::from(doctor).stdout];
    assert!(shown.iter().all(|text| !text.is_empty() && !text.contains("s3cret")), "{shown:#?}");
}

#[test]
fn a_faulty_address_or_file_is_named_and_no_login_is() {
    let world = World::new();
    refused(world.config(""), &["--nats", "127.0.0.1:1"]).assert_fails(2, "no engine to offer");
    Reviewer::seat(&world, "", "");
    refused(&world, &[]).assert_fails(2, "--nats <URL>");
    for url in ["http://me:s3cret@127.0.0.1:1", "nats://me:s3cret", "nats://me:s3cret@", ""] {
        refused(&world, &["--nats", url]).assert_fails(2, "--nats takes one URL");
    }
    let file = world.file("login", SECRET);
    refused(&world, &["--nats", "127.0.0.1:1", "--nats-creds", &file]).assert_fails(2, "login: neither a NATS");
    refused(&world, &["--nats", "127.0.0.1:1", "--nats-ca", &file]).assert_fails(2, "login: it holds no certificate");
}

#[test]
#[ignore = "needs nats-server"]
fn a_password_or_token_is_taken_from_the_url_or_the_environment() {
    for (setting, login) in [("user: me, password", "me:"), ("token", "")] {
        let world = World::new();
        let mut nats = Nats::start_with(&world, &format!("authorization {{{setting}: '{SECRET}'}}"));
        Reviewer::seat(&world, "", "");
        let with = |secret: &str| nats.url.replace("//", &format!("//{login}{secret}@"));
        for url in [nats.url.clone(), with("s3cret-but-wrong")] {
            refused(&world, &["--nats", &url]).assert_fails(6, "authorization violation");
        }
        let (escaped, raw) = (with("s3cret%2Fwith%40marks"), with(SECRET));
        review_with(&world, &["--nats", &escaped], "");
        review_with(&world, &["--nats", &nats.url], &format!("{login}{SECRET}"));
        nats.kill();
        let ran = world.run(&["serve", "--listen", "127.0.0.1:0", "--nats", &raw]);
        ran.assert_fails(6, &format!("cannot connect to NATS at {}:", nats.url));
        assert!(!ran.stderr.contains("s3cret"));
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_key_or_a_credentials_file_signs_in() {
    let [operator, account, system, user] = [Operator, Account, Account, User].map(Key::new);
    let (world, other) = (World::new(), World::new());
    let nats = Nats::start_with(&world, &format!("authorization {{users: [{{nkey: {}}}]}}", user.public));
    Reviewer::seat(&world, "", "");
    let strangers = world.file("strangers.nk", Key::new(User).seed);
    refused(&world, &["--nats", &nats.url, "--nats-creds", &strangers]).assert_fails(6, "authorization violation");
    review_with(&world, &["--nats", &nats.url, "--nats-creds", &world.file("user.nk", &user.seed)], "");

    let accounts = [(&account, true), (&system, false)]
        .map(|(it, has_jetstream)| format!("{}: '{}'", it.public, operator.vouch_for(it, "account", has_jetstream)));
    let operator = other.file("operator.jwt", operator.vouch_for(&operator, "operator", false));
    let (system, accounts) = (&system.public, accounts.join("\n"));
    let settings =
        format!("operator: '{operator}'\nsystem_account: {system}\nresolver: MEMORY\nresolver_preload {{{accounts}}}");
    let nats = Nats::start_with(&other, &settings);
    Reviewer::seat(&other, "", "");
    let block = |label: &str, text: &str| format!("-----BEGIN {label}-----\n{text}\n------END {label}------\n");
    let creds = block("NATS USER JWT", &account.vouch_for(&user, "user", false)) + &block("USER NKEY SEED", &user.seed);
    review_with(&other, &["--nats", &nats.url, "--nats-creds", &other.file("user.creds", creds)], "");
}

#[test]
#[ignore = "needs nats-server and openssl"]
fn tls_checks_both_ends() {
    let world = World::new();
    let path = |name: &str| world.path(name).display().to_string();
    let issue = |name: &str, more: &str| {
        let args = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} \
             -keyout {name}.key -out {name}.pem {more}"
        );
        let mut openssl = world.sealed(which::which("openssl").unwrap());
        let made = openssl.current_dir(world.path("")).args(args.split_whitespace()).output().unwrap();
        assert!(made.status.success(), "{made:?}");
    };
    let leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    [("ca", ""), ("other", ""), ("server", leaf), ("client", leaf)]
        .into_iter()
        .for_each(|(name, more)| issue(name, more));
    let (ca, cert, key) = (path("ca.pem"), path("client.pem"), path("client.key"));
    let files = format!("cert_file: '{}', key_file: '{}', ca_file: '{ca}'", path("server.pem"), path("server.key"));
    let nats = Nats::start_with(&world, &format!("tls {{{files}, verify: true, timeout: 30}}"));
    Reviewer::seat(&world, "", "");
    let url = nats.url.replace("nats:", "tls:");
    let client = ["--nats", &url, "--nats-cert", &cert, "--nats-key", &key, "--nats-ca"];
    refused(&world, &[&client[..], &[&path("other.pem")]].concat()).assert_fails(6, "check --nats-ca");
    refused(&world, &["--nats", &url, "--nats-ca", &ca]).assert_fails(6, "cannot connect to NATS");
    review_with(&world, &[&client[..], &[&ca]].concat(), "");

    drop(nats);
    let plain = Nats::start(&world);
    refused(&world, &["--nats", &plain.url, "--nats-ca", &ca]).assert_fails(6, "cannot connect to NATS");
}

#[test]
#[ignore = "needs nats-server"]
fn another_version_is_a_clear_error() {
    let world = World::new();
    let (nats, reviewer) = (Nats::start(&world), Reviewer::seat(&world, "", ""));
    reviewer.hold();
    let (daemon, running) = (nats.daemon(&world), nats.worker(&world, "w", &[]));
    let id = daemon.submit(&patch("f"));
    reviewer.wait_for_reviews(1);
    // Plays a later release: its worker's entry and answer, and its daemon's mark.
    let future = r#"{"version": 2, "body": null}"#;
    nats.with_client(async |jetstream| {
        let calls = jetstream.get_stream("TRIBUNAL_CALLS").await.unwrap();
        let call = calls.get_last_raw_message_by_subject("tribunal.calls.>").await.unwrap();
        for (bucket, key) in
            [("tribunal_answers", call.subject.rsplit('.').next().unwrap()), ("tribunal_workers", "new")]
        {
            jetstream.get_key_value(bucket).await.unwrap().put(key, future.into()).await.unwrap();
        }
        let description = Some("message version 2".to_owned());
        jetstream.update_stream(stream::Config { description, ..calls.cached_info().config.clone() }).await.unwrap();
    });
    let clear = "a message has version 2, not 1; run the same release";
    eventually("the daemon says so", || {
        daemon.get("/v1/status")["fleet"]["problems"].to_string().contains(clear).then_some(())
    });
    assert!(daemon.wait_for(&id, "DONE")["note"].as_str().unwrap().contains(clear));
    assert_eq!(running.exit_code(), Some(6));
    refused(&world, &["--nats", &nats.url]).assert_fails(6, "uses message version 2, and this is version 1");
}
