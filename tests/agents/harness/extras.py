"""A heavy user's commands, skills and plugins. Every name that an agent may offer holds `zq`."""

import json
import subprocess

from .sandbox import HOME, in_home, write

HIDDEN = "user-invocable: false\n"


def markdown(path: str, name: str = "", more: str = "") -> None:
    named = f"name: {name}\n" if name else ""
    write(path, f"---\n{named}description: Mine\n{more}---\nSay that you did it.\n")


def skill(folder: str, more: str = "") -> None:
    markdown(f"{folder}/SKILL.md", folder.rpartition("/")[2], more)


def odd_skills(folder: str) -> None:
    """What the agents disagree on."""
    skill(f"{folder}/zqplain")
    skill(f"{folder}/group/zqdeep")
    skill(f"{folder}/zqplain/inner/zqwithin")
    skill(f"{folder}/.dot/zqdot")
    skill(f"{folder}/zqhidden", HIDDEN)
    skill(f"{folder}/zqdisabled", "disabled: true\n")
    skill(f"{folder}/zqmanual", "disable-model-invocation: true\n")
    markdown(f"{folder}/zqfolder/SKILL.md", "zqinside")
    markdown(f"{folder}/zqspace/SKILL.md", "zqTwo Words")
    markdown(f"{folder}/zqnameless/SKILL.md")
    write(f"{folder}/zqbare/SKILL.md", "Say that you did it.\n")
    write(f"{folder}/zqterse/SKILL.md", "---\nname: zqterse\n---\nSay that you did it.\n")
    write(f"{folder}/zqcrlf/SKILL.md", "---\r\nname: zqcrlf\r\ndescription: Mine\r\n---\r\nGo.\r\n")
    write(f"{folder}/zqbom/SKILL.md", "\ufeff---\nname: zqbom\ndescription: Mine\n---\nGo.\n")


def odd_commands(folder: str) -> None:
    markdown(f"{folder}/zqcommand.md")
    markdown(f"{folder}/git/zqnested.md")
    markdown(f"{folder}/zqfile.md", "zqrenamed")
    markdown(f"{folder}/zqunlisted.md", more=HIDDEN)


def everywhere(*folders: str) -> None:
    """One in each kind of folder: at home, at the root, on the way down and where it starts."""
    for number, folder in enumerate(folders):
        for letter, base in zip("hrmc", ("", "app/", "app/web/", "app/web/ui/"), strict=True):
            name = f"{base}{folder}/zq{letter}{number}"
            if folder.endswith("skills"):
                skill(name)
            else:
                markdown(f"{name}.md")


def add_settings(path: str, **settings: object) -> None:
    old = json.loads(in_home(path).read_text()) if in_home(path).exists() else {}
    write(path, json.dumps(old | settings))


def run(command: str) -> None:
    subprocess.run(command.split(), check=True, stdin=subprocess.DEVNULL, timeout=60)


def market(manifest: str) -> None:
    """A marketplace with the plugins `on` and `off`, and `shelf`, which is never installed."""
    names = "on", "off", "shelf"
    plugins = [{"name": name, "source": f"./{name}"} for name in names]
    listing = {"name": "shop", "owner": {"name": "me"}, "plugins": plugins}
    write("shop/.claude-plugin/marketplace.json", json.dumps(listing))
    for name in names:
        write(f"shop/{name}/{manifest}", json.dumps({"name": name, "version": "1.0.0"}))
        markdown(f"shop/{name}/commands/zq{name}command.md")
        skill(f"shop/{name}/skills/zq{name}skill")


def claude() -> None:
    odd_skills(".claude/skills")
    odd_commands(".claude/commands")
    everywhere(".claude/skills", ".claude/commands", ".agents/skills")
    skill(".claude/skills/zqoff")
    add_settings(".claude/settings.json", skillOverrides={"zqoff": "off"})
    market(".claude-plugin/plugin.json")
    run(f"claude plugin marketplace add {HOME}/shop")
    run("claude plugin install on@shop")
    run("claude plugin install off@shop")
    run("claude plugin disable off@shop")


def codex() -> None:
    odd_skills(".codex/skills")
    everywhere(".codex/skills", ".agents/skills")
    skill(".codex/skills/zqoff")
    market(".codex-plugin/plugin.json")
    run(f"codex plugin marketplace add {HOME}/shop")
    run("codex plugin add on@shop")
    run("codex plugin add off@shop")
    config = in_home(".codex/config.toml").read_text()
    config = config.replace('"off@shop"]\nenabled = true', '"off@shop"]\nenabled = false')
    file = in_home(".codex/skills/zqoff/SKILL.md")
    off = f'[[skills.config]]\npath = "{file}"\nenabled = false\n'
    write(".codex/config.toml", f"{config}\n{off}")


def gemini() -> None:
    def command(path: str) -> None:
        write(f"{path}.toml", 'description = "Mine"\nprompt = "Say that you did it."\n')

    odd_skills(".gemini/skills")
    everywhere(".gemini/skills", ".agents/skills")
    skill(".gemini/skills/zqoff")
    add_settings(".gemini/settings.json", skills={"disabled": ["zqoff"]})
    command(".gemini/commands/git/zqnested")
    command(".gemini/commands/zqtwo words")
    command("app/.gemini/commands/zqroot")
    command("app/web/ui/.gemini/commands/zqhere")
    write(".gemini/commands/zqempty.toml", 'description = "Mine"\n')
    write(".gemini/commands/zqbomb.toml", '\ufeffprompt = "Go."\n')
    for name in "on", "off":
        folder = f".gemini/extensions/{name}"
        write(f"{folder}/gemini-extension.json", json.dumps({"name": name, "version": "1.0.0"}))
        command(f"{folder}/commands/zq{name}command")
        skill(f"{folder}/skills/zq{name}skill")
    add_settings(".gemini/extensions/extension-enablement.json", off={"overrides": [f"!{HOME}/*"]})


def opencode() -> None:
    odd_skills(".config/opencode/skills")
    odd_commands(".config/opencode/commands")
    everywhere(".opencode/commands", ".opencode/command", ".opencode/skills", ".claude/skills")
    command = {"template": "Say that you did it.", "description": "Mine"}
    add_settings(".config/opencode/opencode.json", command={"zqconfig": command})
    own = f'// Mine\n{{"command": {{"zqjsonc": {json.dumps(command)},}}}}'
    write("app/web/opencode.jsonc", own)


def cline() -> None:
    odd_skills(".cline/skills")
    odd_commands(".cline/workflows")
    everywhere(".cline/workflows", ".clinerules/workflows", ".agents/skills", ".claude/skills")


def copilot() -> None:
    odd_skills(".copilot/skills")
    odd_commands("app/.claude/commands")
    everywhere(".github/skills", ".agents/skills", ".claude/skills", ".claude/commands")
    skill(".copilot/skills/zqoff")
    add_settings(".copilot/settings.json", disabledSkills=["zqoff"])
    market(".claude-plugin/plugin.json")
    run(f"copilot plugin marketplace add {HOME}/shop")
    run("copilot plugin install on@shop")
    run("copilot plugin install off@shop")
    run("copilot plugin disable off@shop")


SET_UPS = {set_up.__name__: set_up for set_up in (claude, codex, gemini, opencode, cline, copilot)}
