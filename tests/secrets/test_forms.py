"""Secrets as people write them, and what only looks like one. All of these are made up."""

import pytest

from memwarden.memory.secrets import first_secret, masked

VALUE, HEX = "Wd4nB8cR2yT6uK1mQ9sZ5fL3", "7be8560a1c0f3a9c41d277d94e2b3f6a"


@pytest.mark.parametrize(
    "text",
    [
        f"curl -H 'Authorization: Bearer {VALUE}{HEX}'",
        f"curl -H 'X-Api-Key: {VALUE}'",
        f"curl -su admin:{VALUE} https://ci.example.invalid",
        f"mysql -uroot -p{VALUE} shop",
        f"deploy --token {VALUE} --password={VALUE}",
        f"redis://:{VALUE}@cache.internal:6379/0",
        f"https://{VALUE}@git.internal/team/shop.git",
        f"https://files.internal/a.zip?sv=2024&sig={VALUE}&se=1",
        f"AccountName=shop;AccountKey={VALUE * 3}==",
        f"Server=db;Uid=app;Pwd={VALUE};",
        f"export ENCRYPTION_KEY={VALUE}",
        f"client_secret: {VALUE}/{VALUE}+Q==",
        f"- **Password:** `{VALUE}`",
        f"- **API key**: {VALUE}",
        f"| Password | {VALUE} |",
        f"Webhooks are signed with whsec_{VALUE}{HEX[:8]}.",
        f"Mail uses SG.{VALUE[:22]}.{VALUE}",
        f"-----BEGIN OPENSSH PRIVATE KEY-----\n{VALUE}\n{VALUE}\n-----END OPENSSH PRIVATE KEY-----",
        f"数据库密码：{VALUE}。",
        f"パスワードは{VALUE}です。",
        f"Das Passwort für die Datenbank ist {VALUE}.",
        f"Mot de passe : {VALUE}",
        f"Пароль: {VALUE}",
    ],
)
def test_a_secret_is_found_and_masked_and_can_be_declared_none(text):
    assert first_secret(text) and VALUE[:12] not in masked(text) and masked(text).count("\n") == text.count("\n")
    assert not first_secret(text.replace("\n", " <!-- not a secret -->\n", 1) + " (not a secret)")


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        ("Call `https://api.invalid/debug?input_token=TOKEN&access_token=APPID|SECRET`.", False),
        ("Connect to postgres://app:DB_PASSWORD@db/shop", False),
        ("The password is checked in `verifyUser2` with `bcrypt@5.1`.", False),
        ("The demo user's password, set in the admin tool (`Tulip#4471`), expires.", True),
        ("The password for the staging DB is S3cr3t!pass", True),
        ("Log in as admin with password Tr0ub4dor&3 on staging.", True),
        ("The password for staging is 'Tr0ub4dor&3'.", True),
        ("The password was changed to Winter2026!", True),
        ("DB_PASS=Tr0ub4dor3x", True),
        ("The password hashing uses Argon2id, and password reset2fa is off.", False),
        ("export GITHUB_TOKEN=ghp_" + "x" * 36, False),
        ("OPENAI_API_KEY=sk-proj-your-key-goes-here-please", False),
        ("The manual's own key is AKIAIOSFODNN7EXAMPLE.", False),
        ('The password for the wiki is "tulip4471".', True),
        ("| user | Password |\n|---|---|\n| demo | `Tulip#4471` |", True),
        ("| user | Password |\n|---|---|\n| demo2026 | in vault 2 |\n\n| a | host42 |\n| b | host43 |", False),
        ("DATABASE_URL=postgresql://postgres:••••@localhost/shop, or postgres://app:****@db", False),
        ("curl -H 'Authorization: Bearer $API_TOKEN' -u admin:<password>", False),
        (f"The token fix is in commit {HEX}a8c5d1e9, and the cache key: {HEX}.", False),
        ("mysql -u root -p shop_2024 asks for it; mkdir -p build2/Out1", False),
        (f"PUBLIC_KEY={VALUE} STRIPE_KEY=pk_live_{VALUE}", False),
        ("The storage key is `user.settings.v2`, and SORT_KEY=created_at_desc_2024_v2.", False),
    ],
)
def test_a_password_in_prose_is_a_secret_and_a_placeholder_is_none(text, is_secret):
    assert bool(first_secret(text)) == is_secret
