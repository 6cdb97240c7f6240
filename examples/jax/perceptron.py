"""A JAX function with a loop, from which the HLO and StableHLO dumps are made."""

import jax
import jax.numpy as jnp


def forward(x: jax.Array, first: jax.Array, second: jax.Array) -> tuple[jax.Array, jax.Array]:
    hidden = jax.nn.relu(x @ first)
    hidden = jax.lax.fori_loop(0, 3, lambda _, state: jnp.tanh(state @ second), hidden)
    return hidden, hidden.argmax(axis=1)


def example_inputs() -> tuple[jax.Array, ...]:
    return jnp.ones((8, 16)), jnp.ones((16, 32)), jnp.ones((32, 32))
