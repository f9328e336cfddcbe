//! `claude install` and `claude uninstall`.

use std::path::Path;

use serde_json::Value;

use crate::common::{PLAN, Sandbox, read, write};

const SETTINGS: &str = ".claude/settings.json";

#[test]
fn settings_are_kept_and_given_back_byte_for_byte() {
    let pretty = r#"{
    "zebra": 1.50, "name": "caf\u00e9 é",
    "hooks": {
        "PreToolUse": [
            { "matcher": "Bash", "hooks": [{ "type": "command", "command": "./audit" }] }
        ],
        "Stop": [{ "hooks": [{ "type": "command", "command": "slicetree check" }] }]
    },
    "permissions": { "allow": [] }
}
"#;
    let sandbox = Sandbox::new(PLAN);
    let file = sandbox.repo.join(SETTINGS);
    for before in [pretty, &pretty.replace('\n', "\r\n").replace("    ", "\t"), r#"{"model":"x"}"#]
    {
        write(&file, before);
        sandbox.sh("cd a && slicetree claude install");
        let installed = read(&file);
        sandbox.run("claude install").ok().says("Already installed");
        assert_eq!(read(&file), installed);

        let (old, new): (Value, Value) = (before.parse().unwrap(), installed.parse().unwrap());
        for kept in ["/zebra", "/model", "/permissions", "/hooks/Stop"] {
            assert_eq!(old.pointer(kept), new.pointer(kept));
        }
        assert!(
            old.pointer("/hooks/PreToolUse/0")
                .is_none_or(|own| *own == new["hooks"]["PreToolUse"][0])
        );
        for event in
            ["WorktreeCreate", "SubagentStart", "PreToolUse", "SubagentStop", "WorktreeRemove"]
        {
            let last = new["hooks"][event].as_array().unwrap().last().unwrap();
            assert_eq!(last["hooks"][0]["command"], "slicetree claude hook");
        }
        sandbox.run("claude uninstall").ok();
        assert_eq!(read(&file), before);
        assert_eq!(sandbox.sh("ls -A .claude"), "settings.json");
    }
}

#[test]
fn a_project_with_no_settings_is_left_with_none() {
    let sandbox = Sandbox::new(PLAN);
    for (flag, settings) in [("", "settings.json"), ("--local", "settings.local.json")] {
        let document = sandbox.json(&format!("claude install {flag}")).ok().doc();
        crate::cli_schema::assert_document(&document);
        assert_eq!(
            sandbox.sh("cd .claude; find . -type f | sort"),
            format!("./agents/slicetree-implementer.md\n./{settings}\n./skills/slicetree/SKILL.md")
        );
        sandbox.run("claude uninstall").ok();
        assert!(!sandbox.repo.join(".claude").exists());
    }
    sandbox.run("claude uninstall").ok().says("Nothing to take out");
}

#[test]
fn what_the_user_changed_afterwards_stays() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.run("claude install").ok();
    let (file, agent) =
        (sandbox.repo.join(SETTINGS), sandbox.repo.join(".claude/agents/slicetree-implementer.md"));
    let edited = read(&agent).replace("isolation:", "model: haiku\nisolation:");
    write(&agent, &edited);
    let mut settings: Value = read(&file).parse().unwrap();
    let handlers = settings["hooks"]["SubagentStop"][0]["hooks"].as_array_mut().unwrap();
    handlers[0]["command"] = "/opt/bin/slicetree claude hook".into();
    handlers.push(serde_json::json!({"command": "./notify"}));
    write(&file, settings.to_string());

    sandbox.run("claude install").ok().says("Already installed").says("was edited");
    sandbox.run("claude uninstall").ok().says("was edited");
    assert_eq!(read(&file), r#"{"hooks":{"SubagentStop":[{"hooks":[{"command":"./notify"}]}]}}"#);
    assert_eq!(read(&agent), edited);
}

#[test]
fn linked_and_private_settings_stay_so() {
    let sandbox = Sandbox::new(PLAN);
    let rival = r#"{"hooks": {"WorktreeCreate": [{"hooks": [{"command": "./make"}]}]}}"#;
    write(&sandbox.top.join("real.json"), rival);
    sandbox
        .sh("chmod 600 ../real.json; mkdir .claude; ln -s ../../real.json .claude/settings.json");
    sandbox.run("claude install").ok().says("another WorktreeCreate hook");
    assert_eq!(sandbox.sh("test -L .claude/settings.json; grep -c 'claude hook' ../real.json; ls -l ../real.json | cut -c-10"), "5\n-rw-------");
    sandbox.run("claude uninstall").ok();
    assert_eq!(read(sandbox.repo.join(SETTINGS)), rival);
}

#[test]
fn settings_that_cannot_be_read_are_not_touched() {
    let sandbox = Sandbox::new(PLAN);
    for flawed in ["{\"a\": 1,}", "[]", r#"{"hooks": []}"#, r#"{"hooks": {"SubagentStop": {}}}"#] {
        write(&sandbox.repo.join(SETTINGS), flawed);
        sandbox.run("claude install").exits(2).says("is left as it is");
        assert_eq!(sandbox.sh("ls -A .claude; cat .claude/*"), format!("settings.json\n{flawed}"));
    }
}

#[test]
fn the_plans_in_the_skill_and_the_recipes_are_valid() {
    for page in ["src/claude/skill.md", "docs/recipes.md"] {
        let text = read(Path::new(env!("CARGO_MANIFEST_DIR")).join(page));
        let blocks: Vec<_> = text.split("```toml\n").skip(1).collect();
        assert!(!blocks.is_empty(), "{page}");
        for block in blocks {
            let (plan, _) = block.split_once("```").unwrap();
            let rest = if plan.contains("[[slice]]") { "" } else { PLAN };
            slicetree::Plan::from_toml(&format!("{plan}{rest}")).unwrap();
        }
    }
}

#[test]
fn hooks_that_do_not_see_the_shell_are_completed() {
    let sandbox = Sandbox::new(PLAN);
    let file = sandbox.repo.join(SETTINGS);
    sandbox.run("claude install").ok();
    assert!(read(&file).contains("NotebookEdit|Bash"));
    write(&file, read(&file).replace("|Bash", "").replace("\"slicetree", "\"/opt/slicetree"));
    sandbox.run("claude install").ok();
    sandbox.run("claude install").ok().says("Already installed");
    let added = read(&file).parse::<Value>().unwrap()["hooks"]["PreToolUse"][1].clone();
    assert_eq!(added["matcher"], "Bash");
    assert_eq!(added["hooks"][0]["command"], "/opt/slicetree claude hook");
    sandbox.run("claude uninstall").ok();
    assert!(!file.exists());
}
