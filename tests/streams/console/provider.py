"""Canaille, an OpenID Connect provider, on loopback: python provider.py REDIRECT_URI."""

import os
import sys

from canaille import create_app
from canaille.app import models
from canaille.backends import Backend
from joserfc.jwk import RSAKey
from werkzeug.serving import make_server

PASSWORD = SECRET = "only-for-this-test"
GROUPS = {
    "reviewer": ["tapwatch-reviewers"],
    "publisher": ["tapwatch-publishers"],
    "outsider": ["accounting"],
}


def serve(redirect):
    os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
    server = make_server("127.0.0.1", 0, None, threaded=True)
    key = RSAKey.generate_key(2048, auto_kid=True).as_dict(private=True)
    config = {
        "SECRET_KEY": SECRET,
        "SERVER_NAME": f"localhost:{server.port}",
        "PREFERRED_URL_SCHEME": "http",
        "CANAILLE": {"DATABASE": "memory", "JAVASCRIPT": False, "FORCE_HTTPS": False},
        "CANAILLE_OIDC": {"ACTIVE_JWKS": [key]},
    }
    server.app = app = create_app(config=config)
    with app.app_context():
        save = Backend.instance.save
        for name, groups in GROUPS.items():
            user = models.User(user_name=name, family_name=name, emails=[f"{name}@studio.test"])
            save(user)
            Backend.instance.set_user_password(user, PASSWORD)
            for group in groups:
                save(models.Group(display_name=group, members=[user]))
        client = models.Client(
            client_id="console",
            client_secret=SECRET,
            client_name="Tapwatch",
            redirect_uris=[redirect],
            grant_types=["authorization_code"],
            response_types=["code"],
            token_endpoint_auth_method="client_secret_basic",
            scope=["openid", "profile", "email", "groups"],
        )
        save(client)
        client.audience = [client]
        save(client)
    print(f"http://localhost:{server.port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    serve(sys.argv[1])
