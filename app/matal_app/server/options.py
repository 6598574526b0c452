"""Streamlit's settings. These override any config.toml or environment variable of the user's."""

SAFETY = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "global.developmentMode": False,
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.enableStaticServing": False,
    "server.enableXsrfProtection": True,
    "server.headless": True,
    "server.maxUploadSize": 1,  # for Streamlit's own upload route, which no page uses
}

SPEED = {
    "server.fileWatcherType": "none",
    "runner.postScriptGC": False,
}

THEME = {
    "theme.baseFontSize": 15,
    "theme.baseRadius": "0.4rem",
    "theme.headingFontSizes": ["1.9rem", "1.5rem", "1.25rem", "1.1rem", "1rem", "1rem"],
    "theme.metricValueFontSize": "1.5rem",
    "theme.light.primaryColor": "#0072b2",
    "theme.dark.primaryColor": "#2b86c5",
}

OPTIONS = SAFETY | SPEED | THEME
