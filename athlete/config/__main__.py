"""Print the JSON Schema of config.json: python -m athlete.config > config/config.schema.json"""

import json

from athlete.config.settings import Settings

schema = Settings.model_json_schema()
for section in (schema, *schema["$defs"].values()):
    section["patternProperties"] = {r"^(//|\$)": {}}
print(json.dumps(schema, indent=2))
