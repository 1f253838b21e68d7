"""What the person has set up before the agent starts."""

from harness import hooks, pictures
from harness.agents import Agent


def furnish(agent: Agent) -> None:
    pictures.draw()
    if agent.pastes_images:
        pictures.put_on_clipboard()
    if agent.hooks_file:
        hooks.add(agent, agent.prompt_hook, hooks.BLOCK_BY_EXIT)
