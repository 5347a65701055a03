package vars

import (
	"slices"
	"strings"
	"testing"
)

func TestIsSecret(t *testing.T) {
	for want, entries := range map[bool][]string{
		true: {
			"GITHUB_TOKEN=x", "AWS_SECRET_ACCESS_KEY=x", "PGPASSWORD=x", "DB_PASS=1234", "MYSQL_PWD=x", "SECRET_KEY_BASE=x", "apiKey=x", "APIKEY=x",
			"db.password=x", "STRIPE_KEY_2=x", "GCP_CREDENTIALS={}", "DB=postgres://shop:p@ss@db/shop", "TOKEN_URL=https://:x@auth",
			"A=postgres://u:pa/ss@h", "B=jdbc:mysql://h/db?user=u&password=x", "C=Server=h;Password=x", "DBPASS=x", "PASS=x", "GITHUB_PAT=x", "API_TOKEN_PROD=x",
			"HOOK=https://hooks.slack.com/services/T0/B0/x", "VAULT_SECRET_ID=6a174c20-f6de-a53c-74d2-6018fcceff64",
			"D=host=db password=x", "E=Password=x;Server=db", "F=app:x@tcp(db)/shop", "G=https://ghp_0123456789abcdefghij@github.com/shop", "H=password=x host=db",
			`I=Server=db;Password="a b";`,
			"I=Pwd=x;Server=db", "PAGERDUTY_ROUTING_KEY=R0123456789ABCDEF0123456789ABCDE",
		},
		false: {
			"KMS_KEY_ID=alias/shop", "DB_SECRET=arn:aws:secretsmanager:x", "SECRET_NAME=db", "TOKEN_URL=https://auth:8443/a@b", "KEYCLOAK_REALM=x",
			"MONKEY=x", "BYPASS=x", "MAX_TOKENS=4096", "PASSWORD_MIN_LENGTH=12", "USE_TOKEN=true", "STRIPE_PUBLISHABLE_KEY=pk", "SORT_KEY=id",
			"API_TOKEN=", "REPO=ssh://git@example.com/shop", "IMAGE=shop/web:1@sha256:abc", "TOKENIZER=bert",
			"DB_SECRET_ID=prod/db", "TOKEN_ISSUER=shop", "TOKEN_AUDIENCE=web", "TOKEN_LIFETIME=15m", "SECRETS_BACKEND=ssm", "JWT_KEY_ALGORITHM=RS256", "URL_PATTERN=x",
			"ROUTING_KEY=orders.created", "PASSWORD_RESET_ENABLED=on", "USE_TOKEN=No", "A=app@tcp(db:3306)/shop", "B=https://the-long-name-of-a-company@dev.azure.com/x",
			"SENTRY_DSN=https://0123456789abcdef0123456789abcdef@o1.ingest.sentry.io/42",
			"DSN=https://0123456789abcdef0123456789abcdef@example.com/sentry/42", "REPO=https://ShopEngineeringPlatform@dev.azure.com/shop",
		},
	} {
		for _, entry := range entries {
			if name, value, _ := strings.Cut(entry, "="); IsSecret(name, value) != want {
				t.Errorf("%s: want %v", entry, want)
			}
		}
	}
}

func TestSuspectsIncludeThePasswordOfAURL(t *testing.T) {
	got := Suspects([]string{"A=redis://:long-password@cache", "B=postgres://postgres:postgres@db", "TOKEN=short", "C=nothing-to-hide"})
	if want := []string{"redis://:long-password@cache", "long-password", "postgres://postgres:postgres@db"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPasswordsInLogLines(t *testing.T) {
	for line, want := range map[string]string{
		"dial host=db password='a b' port=5432 failed": "'a b'", "url=redis://:one@cache password=two": "one two", `{"dsn":"app:p@ss@tcp(db)/shop"}`: "p@ss",
		"open mysql://app:pw@tcp(db)/shop": "pw", "HOME=/root PWD=/app SHLVL=1": "", "user=bob reset_password=sent": "", "user=bob password=false ok=1": "",
		"SET name=$1, password=$2 WHERE id=$3": "", "the form lacks password=something": "", "12:30:01 dial tcp(db:3306): refused": "",
		"user=bob password=[FILTERED]": "", "clone ssh://git@github.com/shop and https://bob@example.com": "",
	} {
		var got []string
		for _, at := range Passwords(line) {
			got = append(got, line[at[0]:at[1]])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
